"""The sections of `everything.py`. Each is a module with a `SECTION`, which runs in one folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

SECTIONS = (
    "start",
    "files",
    "analysis",
    "tolerance",
    "reports",
    "design",
    "learning",
    "hartmann",
    "confocal",
)
ROOT = Path(__file__).resolve().parents[2]
Job = Callable[[], Any]


@dataclass(frozen=True)
class Command:
    """`arguments(scale)` follow `lenswright`. The title names the command in backticks."""

    title: str
    size: str  # what a scale of 10 multiplies; "" if nothing can be
    arguments: Callable[[int], Sequence[object]]
    compiles: bool = False  # whether to time its first run too
    statuses: tuple[int, ...] = (0,)
    peer: tuple[str, str] | None = None  # its name, and a Python program


@dataclass(frozen=True)
class Peer:
    make: Callable[[], Job]
    share: float = 1.0  # of the input that it is given


@dataclass(frozen=True)
class Function:
    """`make(scale)` prepares the input, and gives the call. The title names what it calls."""

    title: str
    size: str
    make: Callable[[int], Job]
    peers: Mapping[str, Peer] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    commands: Sequence[Command] = ()
    functions: Sequence[Function] = ()
    prepare: Callable[[int], object] = lambda scale: None  # writes the input files of a scale
    # Further tables, by their titles, from the options of `everything.py`.
    tables: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)


def section(name):
    return import_module(f"suite.{name}").SECTION
