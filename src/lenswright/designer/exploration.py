"""The explore job: what the objectives network infers for a specification, over all sequences."""

from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Floats
from lenswright.compiled import available_threads
from lenswright.designer.spec import Spec
from lenswright.errors import InputError
from lenswright.files import PathLike
from lenswright.generator.glass_models import FOUR_LINES_NM
from lenswright.generator.objectives import ELEMENTS, ObjectiveMap, ObjectiveNetwork
from lenswright.lens.prescription import Lens

_PROFILED = slice(None, None, 16)  # the sequences whose spots are followed across the field


@dataclass(frozen=True)
class Exploration:
    """Starting points on model glass. Of the specification, only aperture, field and efl count."""

    spec: Spec
    network: ObjectiveNetwork
    map: ObjectiveMap

    @property
    def na(self) -> float:
        return _na(self.spec)

    @property
    def axial_spot_um(self) -> Floats:
        return 1000 * self.spec.efl * self.map.spot[..., 0]

    @property
    def working_distance(self) -> Floats:
        return self.spec.efl * self.map.working_distance

    def lens(self, branch: int, sequence: int) -> Lens:
        """The lens at this place of the map's arrays."""
        return self.network.lens(branch, sequence, self.na, self.spec.field_deg, self.spec.efl)

    def best(self) -> dict[tuple[int, int], int]:
        """By branch and count of elements, the sound sequence of least optical loss."""
        found, elements = {}, self.map.elements
        for count in ELEMENTS:
            for branch, loss in enumerate(np.where(elements == count, self.map.loss, np.inf)):
                if np.isfinite(loss.min()):
                    found[branch, count] = int(loss.argmin())
        return dict(sorted(found.items()))

    def spot_profiles_um(self) -> Floats:
        """Of an even sample of the sound lenses, shaped (lens, PROFILE_FIELDS)."""
        spots = self.network.spot_profiles(_PROFILED, self.na, self.spec.field_deg)
        return 1000 * self.spec.efl * spots


def explore(
    spec: Spec | PathLike, *, model: PathLike | None = None, threads: int | None = None
) -> Exploration:
    """Infer and score a lens from each branch for each of 7,432 sequences.

    `model` is a weights file from the objectives recipe. Outside its domain this refuses.
    """
    spec = spec if isinstance(spec, Spec) else Spec.load(spec)
    if threads is not None and threads < 1:
        raise InputError(f"threads must be 1 or more, not {threads}.")
    network = ObjectiveNetwork.load(model)
    low, high = np.floor(min(FOUR_LINES_NM)), np.ceil(max(FOUR_LINES_NM))
    shortest, longest = min(spec.wavelengths), max(spec.wavelengths)
    if not (network.domain.holds(_na(spec), spec.field_deg) and low <= shortest <= longest <= high):
        raise InputError(
            f"The network was trained for {network.domain}, from {low:g} to {high:g} nm. This "
            f"specification has NA {_na(spec):.4g}, {spec.field_deg:.4g}° and {shortest:.0f} to "
            f"{longest:.0f} nm. Use `lenswright design`, or train for your domain and pass --model."
        )
    found = network.map(_na(spec), spec.field_deg, threads or available_threads())
    if not found.sound.any():
        raise InputError("Every lens of this network loses rays or overlaps. Train it for longer.")
    return Exploration(spec, network, found)


def _na(spec: Spec) -> float:
    return spec.pupil_diameter / (2 * spec.efl)
