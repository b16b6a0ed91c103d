"""The explore job: what a network infers for a specification, over all sequences."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Floats
from lenswright.compiled import available_threads
from lenswright.designer.networks import objectives_proposer, proposer_for
from lenswright.designer.problem import Problem
from lenswright.designer.spec import Spec
from lenswright.errors import DomainError, InputError
from lenswright.files import PathLike
from lenswright.generator.mapping import LensMap, Proposer
from lenswright.generator.objectives import ObjectiveNetwork
from lenswright.lens.prescription import Lens

_PROFILED = 460  # sequences, at most, whose spots are followed across the field
_ELEMENT_COUNTS = 6  # the highest of those permitted; more would not fit the page
_VISIBLE_NM = (400, 710)


@dataclass(frozen=True)
class Exploration:
    """Starting points on model glass. They need not keep the specification's limits."""

    spec: Spec
    proposer: Proposer
    map: LensMap

    @property
    def na(self) -> float:
        return self.spec.pupil_diameter / (2 * self.spec.focal_length)

    @property
    def element_counts(self) -> list[int]:
        return sorted({one.elements for one in self.map.sequences})

    @property
    def axial_spot_um(self) -> Floats:
        return 1000 * self.spec.focal_length * self.map.spot[..., 0]

    @property
    def working_distance(self) -> Floats:
        return self.spec.focal_length * self.map.working_distance

    def lens(self, branch: int, sequence: int) -> Lens:
        """The lens at this place of the map's arrays."""
        return self.proposer.lens(branch, sequence, self.spec.focal_length)

    def best(self) -> dict[tuple[int, int], int]:
        """By branch and count of elements, the sound sequence of least optical loss."""
        found, elements = {}, self.map.elements
        for count in self.element_counts:
            for branch, loss in enumerate(np.where(elements == count, self.map.loss, np.inf)):
                if np.isfinite(loss.min()):
                    found[branch, count] = int(loss.argmin())
        return dict(sorted(found.items()))

    def spot_profiles_um(self) -> Floats:
        """Of an even sample of the sound lenses, shaped (lens, PROFILE_FIELDS)."""
        count = len(self.map.sequences)
        rows = np.arange(0, count, max(count // _PROFILED, 1))
        return 1000 * self.spec.focal_length * self.proposer.spot_profiles(rows)


def explore(
    spec: Spec | PathLike, *, model: PathLike | None = None, threads: int | None = None
) -> Exploration:
    """Infer and score a lens from each branch for each sequence.

    The objectives network is used within its domain and the general one elsewhere, unless `model`
    names a weights file. Outside the trained domain this raises `DomainError`.
    """
    problem = Problem.of(spec if isinstance(spec, Spec) else Spec.load(spec))
    if threads is not None and threads < 1:
        raise InputError(f"threads must be 1 or more, not {threads}.")
    _refuse_untrainable(problem)
    try:
        proposer = _proposer(problem, model)
    except DomainError as error:
        raise DomainError(
            f"{error} Use `lenswright design`, or train for your domain and pass --model."
        ) from None
    found = proposer.map(threads or available_threads())
    if not found.sound.any():
        raise InputError(
            "Every lens of this network loses rays or overlaps. Use `lenswright design`."
        )
    return Exploration(problem.spec, proposer, found)


def _refuse_untrainable(problem: Problem) -> None:
    advice = "Use `lenswright design`."
    if problem.geometry.finite:
        raise DomainError(f"The networks' lenses are for an object at infinity. {advice}")
    shortest, longest = min(problem.spec.wavelengths), max(problem.spec.wavelengths)
    if not _VISIBLE_NM[0] <= shortest <= longest <= _VISIBLE_NM[1]:
        raise DomainError(
            f"The networks' glass is for visible light, from {_VISIBLE_NM[0]} to {_VISIBLE_NM[1]} "
            f"nm, not for {shortest:.0f} to {longest:.0f} nm. {advice}"
        )


def _proposer(problem: Problem, model: PathLike | None) -> Proposer:
    if model is None:
        with suppress(DomainError):
            return objectives_proposer(problem, ObjectiveNetwork.load())
    proposer = proposer_for(problem, model)
    most = max(one.elements for one in proposer.sequences)
    places = {one: row for row, one in enumerate(proposer.sequences)}
    kept = [row for one, row in places.items() if one.elements > most - _ELEMENT_COUNTS]
    return proposer.only(np.array(sorted(kept, key=lambda row: proposer.sequences[row].surfaces)))
