"""The base of every model that users fill in, from TOML or from Python."""

import difflib
import tomllib
from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from lenswright.errors import FileError, InputError
from lenswright.files import PathLike, read_text


class InputModel(BaseModel):
    """Frozen, finite, with keys in any letter case. A wrong value raises `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise input_error(error.errors()) from None

    # Or pydantic would build a table through it too, and the table's name would be lost.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the model from a TOML file."""
        values = read_toml(path)
        try:
            return cls(**values)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def _advice(cls, key: str) -> str:
        """What to tell a user who gave this unknown key."""
        nearest = difflib.get_close_matches(key, cls.model_fields, n=1, cutoff=0.5)
        if nearest:
            return f"Did you mean '{nearest[0]}'?"
        return f"The keys are: {', '.join(cls.model_fields)}."

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        values = {}
        for typed, value in given.items():
            key = str(typed).lower()
            if key not in cls.model_fields:
                raise ValueError(f"Unknown key '{typed}'. {cls._advice(key)}")
            if key in values:
                raise ValueError(f"'{key}' is given twice.")
            if isinstance(value, bool) and "bool" not in str(cls.model_fields[key].annotation):
                raise ValueError(f"{key} cannot be true or false.")
            values[key] = value
        return values


def read_toml(path: PathLike) -> dict[str, Any]:
    """The tables of a TOML file. A syntax error quotes its line."""
    lines = read_text(path, max_mb=1).replace("\N{NO-BREAK SPACE}", " ").splitlines()
    try:
        return tomllib.loads("\n".join(lines) + "\n")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        _, _, place = str(error).partition("(at line ")
        quoted = f" The line reads: {lines[int(place.split(',')[0]) - 1][:120]}" if place else ""
        raise FileError(
            f"{path} is not valid TOML: {error}. Write `key = value`, with a decimal point in "
            f"numbers, straight quotes around text and # before a comment.{quoted}"
        ) from None


def input_error(found: Iterable[Any]) -> InputError:
    """Our error for the problems that pydantic has found."""
    problems = [
        (".".join(part for part in one["loc"] if isinstance(part, str)), one) for one in found
    ]
    messages = [(key, _describe(key, problem)) for key, problem in problems]
    return InputError(" ".join(message for _, message in messages), dict(messages))


def _describe(key: str, problem: Any) -> str:
    if problem["type"] == "missing":
        return f"{key} is required."
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}" if key else str(problem["ctx"]["error"])
    return f"{key} = {problem['input']!r:.60}: {problem['msg'].replace('Input', 'it', 1)}."
