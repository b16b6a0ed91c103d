"""Design from nothing to the specifications of patented lenses, and score both alike.

    python benchmarks/duel.py FOLDER [--time SECONDS] [--only TEXT ...] [--list]

The folder has an index.csv and patent-objectives/. docs/figures.md gives the rules.
"""

import argparse
import math
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from timing import index_in_hash_order, markdown

import lenswright as lw
from lenswright.analysis.image_space import airy_radius_um
from lenswright.analysis.sampling import gauss_pupil, spectrum
from lenswright.designer.stages import SCORED_FIELDS
from lenswright.improver.assignment import assign
from lenswright.improver.comparison import refocused, scored_spot
from lenswright.improver.current_glass import nearest_glass
from lenswright.improver.derived_spec import cover_glass, outwards, own_values

PRIMES, MOST_ELEMENTS = 30, 12
NO_PRIME = re.compile(r"zoom|\d\s*-\s*[\d.]+\s*mm|\bwith\b|booster|converter", re.IGNORECASE)
AS_DERIVED = (
    "min_working_distance",
    "max_total_track",
    "max_distortion_percent",
    "min_edge_thickness",
    "min_air_gap",
)


def unvignetted_spot(_, lens):
    """The score, in µm. Rays that fail are left out, and so is a field where all do."""
    x, y, area = gauss_pupil(16, half=True)
    rays = lw.trace_rays(lens, x, y, fields=lens.fields[-1].value * np.array(SCORED_FIELDS))
    weights = rays.passed * area * spectrum(lens)[1][:, None]
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    x, y = np.nan_to_num(rays.x), np.nan_to_num(rays.y)
    y = y - (weights * y).sum(axis=(1, 2), keepdims=True)
    return 1e3 * math.sqrt(np.nanmean((weights * (x * x + y * y)).sum(axis=(1, 2))))


class Duel:
    """Raises one of the package's errors for a lens that lies outside what `design` accepts."""

    def __init__(self, path):
        self.name = path.stem
        job = assign(lw.read_lens(path), {"goal": "spot"})
        self.problem = problem = job.problem
        self.patent = refocused(problem, job.before)
        self.whole_beams = self.patent.with_fields([0, self.patent.fields[-1].value])
        self.elements = problem.element_range[0]
        self.spec = self._specification()

    def _specification(self):
        problem, derived = self.problem, self.problem.spec
        own = own_values(problem, self.patent, 0.0)
        limits = {name: problem.limits[name] for name in AS_DERIVED}
        limits |= {n: outwards(n, own[n]) for n in own if n.endswith("center_thickness")}
        limits["min_edge_thickness"] = min(
            limits["min_edge_thickness"], limits["min_center_thickness"]
        )
        whole = own_values(replace(problem, origin=None), self.whole_beams, 0.0)
        limits["min_off_axis_beam_percent"] = min(
            math.floor(whole.get("min_off_axis_beam_percent", 90)), 90
        )
        plates = tuple(
            replace(face, glass=face.glass and nearest_glass(problem, face.glass))
            for face in problem.plates
        )
        return lw.Spec(
            **derived.model_dump(
                include={"efl", "f_number", "entrance_pupil", "half_field_deg", "wavelengths"}
                | {"wavelength_weights", "goal"}
            ),
            max_elements=self.elements,
            cover_glass=derived.cover_glass or cover_glass(plates, lw.bundled()),
            limits=limits,
        )

    @property
    def is_eligible(self):
        is_dry, is_far = not self.problem.immersion, not self.problem.geometry.finite
        return is_dry and is_far and self.spec.field_deg > 0 and self.elements <= MOST_ELEMENTS

    def advantages(self):
        """Where the comparison favours us."""
        patent, corner = self.patent, self.patent.fields[-1]
        beam = (1 - corner.compress_x) * (1 - corner.compress_y)
        own = patent.surfaces[: len(patent.surfaces) - len(self.problem.plates)]
        found = {
            f"meant to vignette to {beam:.0%}": beam < 0.95,
            "model glass": any(one.glass and one.glass.is_model for one in own),
            "one wavelength": len(patent.wavelengths) == 1,
            "its stop is in front": self.problem.spec.stop == "front",
        }
        return [words for words, holds in found.items() if holds]

    def fight(self, **options):
        """Our spot, the patent's on the same beams and on its own, and the Airy radius."""
        try:
            ours = unvignetted_spot(None, lw.design(self.spec, **options).designs[0].lens)
        except lw.InfeasibleError:
            ours = math.inf
        alike = refocused(self.problem, self.whole_beams, unvignetted_spot)
        own = scored_spot(self.problem, self.patent)
        return ours, unvignetted_spot(None, alike), own, airy_radius_um(self.patent)


def eligible(paths):
    for path in paths:
        try:
            duel = Duel(path)
        except lw.LenswrightError:
            continue
        if duel.is_eligible:
            yield duel


def primes(folder):
    names = [
        row["file"]
        for row in index_in_hash_order(folder)
        if (row["class"], row["all_spherical"]) == ("photographic", "1")
        and not NO_PRIME.search(Path(row["file"]).stem)
    ]
    duels = (
        duel
        for duel in eligible(folder / name for name in names)
        if min(len(duel.spec.wavelengths), duel.elements) >= 3
        and not duel.problem.origin.has_aspheres
        and math.isfinite(scored_spot(duel.problem, duel.patent))
    )
    return list(islice(duels, PRIMES))


def summary(title, spots):
    """Wins and the median ratio: as scored, against the vignetted patent, and with diffraction."""
    ours, alike, own, airy = np.array(spots).T
    pairs = (ours, alike), (ours, own), (np.hypot(ours, airy), np.hypot(own, airy))
    return [
        title,
        *(f"{(a < b).sum()} of {len(a)} won, median {np.median(a / b):.2f}" for a, b in pairs),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time", type=float, help="seconds for each design")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="objectives, primes, or parts of names")
    parser.add_argument("--list", action="store_true", help="print the specifications, and stop")
    given = parser.parse_args()
    groups = {
        "objectives": list(eligible(sorted((given.folder / "patent-objectives").glob("*.zmx")))),
        "primes": primes(given.folder),
    }
    rows, spots = [], {}
    for title, duels in groups.items():
        for duel in duels:
            if given.only and not any(t == title or t in duel.name for t in given.only):
                continue
            if given.list:
                print(f"# {duel.name}\n{duel.spec.to_toml()}")
                continue
            four = duel.fight(time=given.time, threads=given.threads, seed=given.seed)
            spots.setdefault(title, []).append(four)
            spec, (ours, alike, own, airy) = duel.spec, four
            size = f"{spec.efl:.3g} mm f/{spec.efl / spec.pupil_diameter:.2g} {spec.field_deg:.0f}°"
            figures = (
                f"{value:.{4 if value > 999 else 3}g}"
                for value in (alike, ours, ours / alike, own, airy)
            )
            rows.append([duel.name, size, duel.elements, *figures, "; ".join(duel.advantages())])
    if not rows:
        return
    header = ["Lens", "Specification", "Elements", "Patent, µm", "Ours, µm", "Ratio"]
    print(markdown([*header, "Patent as vignetted, µm", "Airy radius, µm", "Favours us"], rows))
    spots["all"] = [four for group in spots.values() for four in group]
    header = ["", "Scored alike", "If only the patent vignettes", "And with the Airy radius added"]
    print(markdown(header, [summary(*group) for group in spots.items()]))


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
