"""A transformer set to one specification, and the map of what it infers over many sequences."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from lenswright.arrays import Bools, Floats, Ints
from lenswright.generator.backend import Array
from lenswright.generator.batch import LensBatch
from lenswright.generator.glass_models import FourLineGlass, as_glass, model_indices
from lenswright.generator.scoring import RayPattern, Traced, edge_thickness, is_sound, trace_batch
from lenswright.generator.sequences import Sequence
from lenswright.lens.prescription import Lens

FIELDS, FIELD_WEIGHTS = (0.0, 0.7, 1.0), (2, 1, 1)
PROFILE_FIELDS = (0.0, 0.2, 0.4, 0.55, 0.7, 0.85, 1.0)

_SCORING_RAYS = RayPattern.rings(FIELDS, FIELD_WEIGHTS, [(1,) * 4, (3,) * 4, (3,) * 4])
_PROFILE_RAYS = RayPattern.rings(PROFILE_FIELDS, (2, 0, 0, 0, 1, 0, 1), [(3,) * 4] * 7)
_CHUNK = 128  # sequences at a time, so that the activations stay in the cache


def forms(lenses: LensBatch) -> Ints:
    """Each lens's form, from the height of its marginal ray.

    It is 1 where the beam narrows by a tenth of the pupil and widens again by as much, as in a
    double Gauss; 2 where it widens by a fifth without such a waist, as in a retrofocus; else 0.
    """
    height = lenses.height * lenses.surfaces_before(lenses.count)
    before = np.maximum.accumulate(height, 1)
    after = np.maximum.accumulate(height[:, ::-1], 1)[:, ::-1]
    waist = (np.minimum(before, after) - height).max(1)
    return np.select([waist > 0.1, before[:, -1] > 1.2], [1, 2], 0)


@dataclass(frozen=True)
class LensMap:
    """Every branch's lens for every sequence, at best focus. Arrays are shaped (branch, sequence).

    Lengths are in focal lengths. The figures of a lens that is not sound mean little.
    """

    sequences: list[Sequence]
    sound: Bools  # no ray fails, and no surfaces overlap
    loss: Floats  # the optical loss; infinite where not sound
    spot: Floats  # the RMS radius, with a last axis for FIELDS
    working_distance: Floats  # from the last vertex or rim, whichever is nearer
    total_track: Floats
    form: Ints

    @property
    def elements(self) -> Ints:
        return np.broadcast_to([one.elements for one in self.sequences], self.sound.shape)


@dataclass(frozen=True)
class Proposer:
    sequences: list[Sequence]
    # The lenses and glass components for some places in `sequences`, as `decode` gives them.
    infer: Callable[[Ints], tuple[LensBatch, Floats]]
    # What the optical loss adds to ln(spot), by name.
    penalties: Callable[[LensBatch, Floats, Traced], dict[str, Array]]
    glass: FourLineGlass  # what the glass components stand for
    wavelengths_nm: tuple[float, ...]  # d, C, F and perhaps g: the lines that the network corrects
    form_names: tuple[str, str, str]

    def only(self, rows: Ints) -> "Proposer":
        """Over these of its sequences."""
        sequences = [self.sequences[row] for row in rows]
        return replace(self, sequences=sequences, infer=lambda some: self.infer(rows[some]))

    def map(self, threads: int = 1) -> LensMap:
        """Infer and score every sequence."""

        def score(rows: Ints) -> list[Array]:
            lenses, components = self._on_model_glass(rows)
            traced = trace_batch(lenses, _SCORING_RAYS)
            sound = is_sound(lenses, traced)
            added = sum(self.penalties(lenses, components, traced).values())
            loss = np.where(sound, np.log(traced.spot) + added, np.inf)
            last = lenses.count.astype(int)[:, None] - 1
            rim = np.take_along_axis(edge_thickness(lenses, traced.semi_diameters), last, 1)[:, 0]
            lengths = (np.minimum(lenses.back_distance, rim), lenses.thickness.sum(-1))
            columns = [sound, loss, traced.spot_by_field, *(v + traced.defocus for v in lengths)]
            return [c.reshape(-1, len(rows), *c.shape[1:]) for c in (*columns, forms(lenses))]

        count = len(self.sequences)
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            parts = list(pool.map(score, np.split(np.arange(count), range(_CHUNK, count, _CHUNK))))
        joined = (np.concatenate(one, 1) for one in zip(*parts, strict=True))
        return LensMap(self.sequences, *joined)

    def lens(self, branch: int, sequence: int, efl: float) -> Lens:
        """One lens of the map."""
        one = self._on_model_glass(np.array([sequence]))[0][[branch]]
        one.thickness[0, -1] += trace_batch(one, _SCORING_RAYS).defocus[0]
        lens = one.lens(0, list(map(as_glass, one.index[0])), self.wavelengths_nm, efl)
        return replace(lens, name=f"Starting point on model glass: {self.sequences[sequence]}")

    def spot_profiles(self, rows: Ints) -> Floats:
        """Spots at PROFILE_FIELDS, shaped (lens, field), of the sound lenses of some sequences."""
        lenses, _ = self._on_model_glass(rows)
        traced = trace_batch(lenses, _PROFILE_RAYS)
        spots: Floats = traced.spot_by_field[is_sound(lenses, traced)]
        return spots

    def _on_model_glass(self, rows: Ints) -> tuple[LensBatch, Floats]:
        """With indices that a lens file can hold, so that a saved lens has the map's figures."""
        lenses, components = self.infer(rows)
        index = model_indices(lenses.index)[..., : len(self.wavelengths_nm)]
        return replace(lenses, index=index), components
