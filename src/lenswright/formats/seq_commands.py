"""The commands of a CODE V sequence file, with those of one zoom position picked out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lenswright.errors import FileError
from lenswright.formats.draft import chosen_configuration
from lenswright.formats.numerals import whole

# What follows this comment mark is a command to us alone, for what CODE V has no place for.
OWN_COMMAND = "! lenswright:"
_TOKEN = re.compile(r"""L?'[^']*'|L?"[^"]*"|!.*|;|[^\s;!]+""")
_QUALIFIER = re.compile(r"([SFWZC])(\d{1,6}(?:\.\.\d{1,6})?|(?<=S)[OIS]|(?<=[SFWZ])[AL])")
# After these, commands belong to an option such as optimisation, and no longer to the lens.
_OPTIONS = {"GO", "AUT", "VIE", "V3D", "MTF", "RIM", "SPO", "FIE", "WAV", "PSF", "ANA", "TOR"}
_BEFORE_GLASS = ("GLA", "GL1")  # F2 is a glass here, not a field


@dataclass(frozen=True)
class Command:
    line: int
    name: str  # its first three letters in upper case, or a private glass's quoted name
    qualifiers: dict[str, str]  # {"S": "3"} for S3
    words: list[str]


def seq_commands(text: str, configuration: int | None, notes: list[str]) -> list[Command]:
    """The commands that build the lens. Zoomed values appear as plain commands."""
    commands = []
    rest = _split(text)
    for command in rest:
        if command.name in _OPTIONS:
            break
        commands.append(command)
    if (later := next((command for command in rest if command.name != "GO"), None)) is not None:
        notes.append(f"The commands from line {later.line} on, after the lens, are left out.")
    counts = (c.words[0] for c in commands if c.name == "ZOO" and c.words and c.words[0].isdigit())
    chosen = chosen_configuration(configuration, whole(next(counts, "1")), 1, notes)
    return [picked for command in commands if (picked := _at_zoom(command, chosen))]


def _split(text: str) -> Iterator[Command]:
    pending: list[str] = []
    for number, line in enumerate([*text.splitlines(), ""], 1):
        tokens = [
            token
            for token in _TOKEN.findall(line.strip().removeprefix(OWN_COMMAND))
            if token[0] != "!"
        ]
        continues = bool(tokens) and tokens[-1].endswith("&")
        if continues:
            tokens[-1] = tokens[-1][:-1]
        for token in tokens if continues else [*tokens, ";"]:
            if token == ";" and pending:
                yield _command(number, pending)
                pending = []
            elif token not in ("", ";"):
                pending.append(token)


def _command(line: int, words: list[str]) -> Command:
    head, qualifiers = words[0], {}
    name = head if head[0] in "'\"" or _QUALIFIER.fullmatch(head.upper()) else head[:3]
    name = name if head[0] in "'\"" else name.upper()
    first = 1
    for word in words[1:] if name != "PIK" else []:
        match = _QUALIFIER.fullmatch(word.upper())
        if not match or match[1] in qualifiers or (name in _BEFORE_GLASS and match[1] not in "SZ"):
            break
        qualifiers[match[1]] = match[2]
        first += 1
    return Command(line, name, qualifiers, words[first:])


def _at_zoom(command: Command, chosen: int) -> Command | None:
    if command.qualifiers.get("Z", "A") not in ("A", str(chosen)):
        return None
    if command.name != "ZOO":
        return command
    if not command.words or command.words[0].isdigit():
        return None
    zoomed = _command(command.line, command.words)
    if not zoomed.words:
        return None
    labels = 1 if zoomed.name == "CIR" and zoomed.words[0].isalpha() else 0  # as in EDG
    values = zoomed.words[labels:]
    if len(values) < chosen:
        raise FileError(f"Line {command.line} has no value for zoom position {chosen}.")
    return replace(zoomed, words=[*zoomed.words[:labels], values[chosen - 1]])
