"""Glass by name, and the glass that a design may choose from."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from lenswright.errors import GlassError, InputError
from lenswright.glass.glass import Glass
from lenswright.glass.table import parse_line

DESIGN_MAKERS = ("schott", "ohara", "hoya", "cdgm")  # what `any` stands for
TABLE = Path(__file__).with_name("glasses.tsv")
_ON_SALE = ("standard", "preferred")

# By maker, then by name in upper case. A table line is parsed when it is first asked for.
_Entries = Mapping[str, Mapping[str, Glass | str]]
_parsed = cache(parse_line)


class Catalog:
    """The glass of several makers. Names match exactly, in any letter case."""

    def __init__(
        self,
        entries: _Entries,
        unportable: frozenset[tuple[str, str]] = frozenset(),
        added_makers: tuple[str, ...] = (),
    ):
        self.added_makers = added_makers  # those that came through `with_glasses`
        self._entries = entries
        self._unportable = unportable

    @property
    def makers(self) -> tuple[str, ...]:
        """In the order in which a name is looked for."""
        return tuple(self._entries)

    def names(self, maker: str) -> list[str]:
        """A maker's glass names, in upper case."""
        return list(self._entries.get(maker.lower(), ()))

    def glasses(self, maker: str) -> list[Glass]:
        """All of a maker's glass, whatever its status."""
        return [glass for name in self.names(maker) for glass in self.find(name, [maker])]

    def find(self, name: str, makers: Iterable[str] | None = None) -> list[Glass]:
        """Every glass of this name, in the order of `makers` (by default, all)."""
        key = name.upper()
        shelves = (self._entries.get(m.lower(), {}) for m in (makers or self._entries))
        found = (shelf[key] for shelf in shelves if key in shelf)
        return [_parsed(entry) if isinstance(entry, str) else entry for entry in found]

    def get(self, name: str, makers: Iterable[str] | None = None) -> Glass:
        """The first of `makers` to have this name gives the glass. `maker:NAME` also works."""
        maker, colon, bare = name.rpartition(":")
        found = self.find(bare, [maker] if colon else makers)
        if not found:
            raise GlassError(f"The glass '{name}' is unknown.{self._nearest(bare)}")
        return found[0]

    def with_glasses(self, glasses: Iterable[Glass]) -> "Catalog":
        """A copy that has these too. They and their makers take precedence."""
        added: dict[str, dict[str, Glass | str]] = {}
        for glass in glasses:
            added.setdefault(glass.maker, {}).setdefault(glass.name.upper(), glass)
        merged = {
            maker: {**self._entries.get(maker, {}), **added.get(maker, {})}
            for maker in (*added, *self._entries)
        }
        return Catalog(merged, self._unportable, (*added, *self.added_makers))

    def is_portable(self, glass: Glass, makers: Iterable[str] = ()) -> bool:
        """Whether other programs get this glass from its name, in a file that lists `makers`."""
        rivals = [maker for maker in makers if maker != glass.maker]
        if rivals and self.find(glass.name, rivals):
            return False
        return (glass.maker, glass.name.upper()) not in self._unportable

    def select(
        self, patterns: Sequence[str] = ("any",), exclude: Sequence[str] = ()
    ) -> list[Glass]:
        """The glass that a design may use. Patterns read `any`, `maker` or `maker:GLOB`.

        A broad pattern gives glass that is on sale and portable. A pattern that spells out a name
        gives that glass unless it is obsolete.
        """
        named: set[Glass] = set()
        chosen: dict[Glass, None] = {}
        for pattern in patterns:
            matched = self._matching(pattern, DESIGN_MAKERS)
            spelled = pattern.rpartition(":")[2].strip().upper()
            exact = {g for g in matched if g.name.upper() == spelled and g.status != "obsolete"}
            fit = [
                g for g in matched if g in exact or (g.status in _ON_SALE and self.is_portable(g))
            ]
            if not fit:
                raise InputError(_why_unfit(pattern, matched))
            named |= exact
            chosen |= dict.fromkeys(fit)
        dropped = {g for pattern in exclude for g in self._matching(pattern, self.makers)}
        kept = [glass for glass in chosen if glass not in dropped]
        makers = {glass.maker for glass in kept}
        kept = [glass for glass in kept if glass in named or self.is_portable(glass, makers)]
        if not kept:
            raise InputError(
                f"No glass is left of {list(patterns)} without {list(exclude)}. Allow more glass."
            )
        return kept

    def _matching(self, pattern: str, any_makers: Sequence[str]) -> list[Glass]:
        maker, _, glob = (part.strip() for part in pattern.lower().partition(":"))
        if maker != "any" and maker not in self._entries:
            meant = "".join(f" Did you mean '{g.maker}:{g.name}'?" for g in self.find(maker)[:1])
            raise InputError(
                f"The glass pattern '{pattern}' matches nothing: '{maker}' is not a maker. Write "
                f"any, maker or maker:NAME, with a maker such as {', '.join(DESIGN_MAKERS)}.{meant}"
            )
        matched = [
            glass
            for one in (any_makers if maker == "any" else [maker])
            for name in self.names(one)
            if fnmatchcase(name, glob.upper() or "*")
            for glass in self.find(name, [one])
        ]
        if not matched:
            raise InputError(f"The glass pattern '{pattern}' matches nothing.{self._nearest(glob)}")
        return matched

    def _nearest(self, name: str) -> str:
        known = {key for shelf in self._entries.values() for key in shelf}
        nearest = difflib.get_close_matches(name.upper()[:40], known, n=1, cutoff=0.7)
        glass = self.find(nearest[0])[0] if nearest else None
        return f" The nearest name is {glass.maker}:{glass.name}." if glass else ""


def _why_unfit(pattern: str, matched: list[Glass]) -> str:
    current = [glass for glass in matched if glass.status != "obsolete"]
    if not current:
        return f"The glass pattern '{pattern}' matches only obsolete glass. Choose one still sold."
    return (
        f"The glass pattern '{pattern}' matches only glass that is not chosen unasked (special "
        "order, of unknown status, or misread by other programs). To use one, spell out its name, "
        f"as in '{current[0].maker}:{current[0].name}'."
    )


@cache
def bundled() -> Catalog:
    """The glass that comes with the package."""
    entries: dict[str, dict[str, Glass | str]] = {}
    unportable = set()
    for line in TABLE.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            maker, name, portable, _ = line.split("\t", 3)
            entries.setdefault(maker, {})[name.upper()] = line
            if portable == "no":
                unportable.add((maker, name.upper()))
    return Catalog(entries, frozenset(unportable))
