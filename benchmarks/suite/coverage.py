"""Which commands and public functions no line names."""

import dataclasses
import inspect
import re
from importlib import import_module

from suite import SECTIONS, section


def uncovered():
    named = set()
    for part in map(section, SECTIONS):
        titles = [*(one.title for one in (*part.commands, *part.functions)), *part.tables]
        for words in re.findall("`([^`]+)`", " ".join(titles)):
            named |= {re.split(" (?![a-z])", words)[0], words.rpartition(".")[0]}
    return sorted({*_commands(), *_functions()} - named)


def _commands():
    from typer.main import get_command

    from lenswright.cli.main import app

    for name, one in get_command(app).commands.items():
        under = [f"{name} {sub}" for sub in getattr(one, "commands", ())]
        yield from (f"lenswright {words}" for words in under or [name])


def _functions():
    """With the classes that do work: those that are no error, input model or record."""
    from lenswright.inputs import InputModel

    for prefix in ("", "hartmann.", "confocal."):
        module = import_module(f"lenswright.{prefix}".rstrip("."))
        for name in module.__all__:
            one = getattr(module, name)
            if inspect.isclass(one) and issubclass(one, (Exception, InputModel, tuple)):
                continue
            if callable(one) and not dataclasses.is_dataclass(one):
                yield prefix + name
