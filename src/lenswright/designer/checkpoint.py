"""A search's state in a file, so that a search that was killed can go on."""

import hashlib
import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, TypeAdapter
from safetensors import SafetensorError
from safetensors.numpy import save

from lenswright import __version__
from lenswright.arrays import Records
from lenswright.designer.problem import Problem
from lenswright.designer.search import Search, State
from lenswright.errors import FileError
from lenswright.files import PathLike, read_bytes, write_file
from lenswright.generator.stored import with_metadata
from lenswright.optimize.layout import AIR, CANDIDATE, MAX_ASPHERE_TERMS, SLOTS

FORMAT, VERSION = "lenswright-checkpoint", 1
_MAX_MB = 100
# Saves lie this share of the time so far apart, within these seconds: a file has megabytes.
_SHARE, _LEAST_SECONDS, _MOST_SECONDS = 0.01, 5.0, 60.0
_COLUMNS = CANDIDATE.names or ()
_LENSES = [field.name for field in fields(State) if field.type is Records]
_VALUES = {field.name: field.type for field in fields(State) if field.name not in _LENSES}
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Checkpoint:
    """The file of one search. If it exists it is read, and refused if it is another search's.

    `settings` are what else tells searches apart, each by a name that the user knows.
    """

    def __init__(self, path: PathLike, problem: Problem, settings: dict[str, Any]) -> None:
        self.path, self._problem = Path(path), problem
        self.done = self.elapsed = 0.0  # the share of the search, and its seconds, when last saved
        ours = {"Lenswright version": __version__} | problem.spec.model_dump() | settings
        glasses = [glass and glass.name for glass in problem.glasses], problem.indices.round(9)
        ours["digest of the glass and grade"] = digest(*glasses, problem.grade)
        ours["digest of the lens"] = problem.origin and digest(problem.origin)
        self._identity = json.loads(json.dumps(ours, default=str))
        self._is_ours = os.path.lexists(path)
        self._state = self._load() if self._is_ours else None

    def resume(self, search: Search) -> tuple[float, float]:
        """Bring a new search to where this one was. Returns its share done, and its seconds."""
        if self._state:
            search.restore(self._state)
            self._state = None
        return self.done, self.elapsed

    def save_if_due(self, search: Search, done: float, elapsed: float) -> None:
        """Call it between rounds."""
        pause = min(max(_SHARE * elapsed, _LEAST_SECONDS), _MOST_SECONDS)
        if elapsed - self.elapsed < pause:
            return
        if not self._is_ours and os.path.lexists(self.path):
            raise FileError(f"Another search is writing {self.path}. Give each its own place.")
        state = vars(search.state())
        arrays = {
            f"{name}.{column}": np.ascontiguousarray(state[name][column])
            for name in _LENSES
            for column in _COLUMNS
        }
        about = {"version": VERSION, "search": self._identity, "done": done, "elapsed": elapsed}
        about["state"] = {name: state[name] for name in _VALUES}
        metadata = {FORMAT: json.dumps(about)}
        metadata["sha256"] = _checksum(metadata[FORMAT], arrays)
        write_file(self.path, save(arrays, metadata), overwrite=True)
        self._is_ours, self.done, self.elapsed = True, done, elapsed

    def _load(self) -> State:
        content = read_bytes(self.path, max_mb=_MAX_MB)
        try:
            arrays, metadata = with_metadata(content)
            text = metadata[FORMAT]
            about = json.loads(text)
            self._refuse_another({"format version": about["version"]}, {"format version": VERSION})
            if metadata["sha256"] != _checksum(text, arrays):
                raise ValueError
            self._refuse_another(about["search"], self._identity)
            self.done, self.elapsed = (_valid(_Amount, about[key]) for key in ("done", "elapsed"))
            values = {name: _valid(kind, about["state"][name]) for name, kind in _VALUES.items()}
            np.random.default_rng().bit_generator.state = values["random"]
            if any(not 0 <= one < 1e18 for one in values.values() if isinstance(one, int | float)):
                raise ValueError
            return State(**values, **{name: self._lenses(arrays, name) for name in _LENSES})
        except (SafetensorError, ValueError, LookupError, TypeError, OverflowError):
            raise FileError(
                f"{self.path} is damaged, or is not a search's checkpoint. Move or delete it to "
                "start afresh."
            ) from None

    def _refuse_another(self, theirs: dict[str, Any], ours: dict[str, Any]) -> None:
        for name in ours | theirs:
            there, here = theirs.get(name), ours.get(name)
            if isinstance(there, dict) and isinstance(here, dict):
                self._refuse_another(there, here)
            elif there != here:
                there, here = ("not given" if one is None else one for one in (there, here))
                raise FileError(
                    f"{self.path} holds another search, whose {name} is {there}, where this "
                    f"one's is {here}. Repeat that search to finish it, write this one "
                    "elsewhere, or delete the file."
                )

    def _lenses(self, arrays: dict[str, Any], name: str) -> Records:
        lenses = np.zeros(len(arrays[f"{name}.last"]), CANDIDATE)
        for column in _COLUMNS:
            array, place = arrays[f"{name}.{column}"], lenses[column]
            if (array.shape, array.dtype) != (place.shape, place.dtype):
                raise ValueError
            place[...] = array
        if not _are_safe(self._problem, lenses):
            raise ValueError
        return lenses


def digest(*parts: object) -> str:
    """A short name for the content of arrays, or of anything with a full `repr`."""
    contents = [part.tobytes() if isinstance(part, np.ndarray) else part for part in parts]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:12]


def _checksum(text: str, arrays: dict[str, Any]) -> str:
    checksum = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        checksum.update(arrays[name])
    return checksum.hexdigest()


def _valid(kind: Any, value: Any) -> Any:
    return TypeAdapter(kind).validate_python(value, strict=True)


def _are_safe(problem: Problem, lenses: Records) -> bool:
    """Whether kernels, which check no bounds, can take these lenses."""
    last, stop, glass = lenses["last"], lenses["stop"], lenses["glass"]
    (fewest, most), slot = problem.element_range, np.arange(SLOTS)
    is_glass = (glass != AIR) & (slot < last[:, None])
    # A surface with air on both sides can only be the stop.
    is_dummy = (slot[1:] <= last[:, None]) & ~is_glass[:, :-1] & ~is_glass[:, 1:]
    ends = glass[slot == last[:, None]]
    ranges = [
        (last, 2, SLOTS - 3 - len(problem.plates)),
        (stop, 1, last),
        (glass, 0, len(problem.glasses) - 1),
        (glass[:, 0], AIR, AIR),
        (is_glass.sum(axis=1), fewest, most),
        (lenses["origin"], 0, len(problem.origin.surfaces) if problem.origin else 0),
        (lenses["used_terms"], 0, MAX_ASPHERE_TERMS),
    ]
    shape = np.where(slot <= last[:, None], lenses["curvature"] + lenses["thickness"], 0)
    return bool(
        all(((low <= values) & (values <= high)).all() for values, low, high in ranges)
        and np.isin(ends, [AIR, problem.glasses.index(problem.immersion)]).all()
        and not (is_dummy & (slot[1:] != stop[:, None])).any()
        and np.isfinite(shape).all()
        and np.isfinite(lenses["cost"]).all()
    )
