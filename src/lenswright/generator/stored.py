"""Networks on disk: safetensors files, whose metadata is JSON. Loading one runs no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from lenswright.errors import FileError
from lenswright.files import PathLike, read_bytes, write_file
from lenswright.generator.backend import Weights

SHIPPED = Path(__file__).with_name("weights")
FORMAT, VERSION = "lenswright-network", 1
MAX_MB = 1000


@dataclass(frozen=True)
class Stored:
    """Arrays by name, and what is known of them: `about["recipe"]` has the recipe's settings."""

    arrays: Weights
    about: dict[str, Any]

    @classmethod
    def load(cls, path: PathLike, kind: str | None = None) -> Self:
        """Read a file, which must come from a recipe of this `kind` if one is given."""
        content = read_bytes(path, max_mb=MAX_MB)
        try:
            arrays, metadata = with_metadata(content)
            about = json.loads(metadata[FORMAT])
            is_newer, found = about["version"] > VERSION, about["recipe"]["kind"]
        except (SafetensorError, ValueError, KeyError, TypeError):
            raise FileError(f"{path} is not a file that `lenswright train` wrote.") from None
        if is_newer:
            raise FileError(f"{path} comes from a later Lenswright. Upgrade to read it.")
        if kind not in (None, found):
            raise FileError(f"{path} holds a network for {found}, and one for {kind} is needed.")
        return cls(arrays, about)

    @property
    def kind(self) -> str:
        """Of the recipe that made it."""
        return str(self.about["recipe"]["kind"])

    def save(self, path: PathLike) -> None:
        """Write the file whole, replacing any that is there."""
        about = json.dumps(self.about | {"version": VERSION}, sort_keys=True)
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        write_file(path, save(arrays, {FORMAT: about}), overwrite=True)

    def group(self, name: str) -> Weights:
        """The arrays whose names start with `name` and a dot, without that start."""
        start = f"{name}."
        return {k.removeprefix(start): v for k, v in self.arrays.items() if k.startswith(start)}


def with_metadata(content: bytes) -> tuple[Weights, dict[str, str]]:
    """A safetensors file's arrays, and the metadata that the library gives only for a path."""
    arrays = load(content)
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return arrays, header["__metadata__"]


def grouped(**groups: Weights) -> Weights:
    """The reverse of `Stored.group`."""
    return {f"{name}.{key}": v for name, group in groups.items() for key, v in group.items()}
