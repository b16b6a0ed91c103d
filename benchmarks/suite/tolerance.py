"""Tolerancing."""

import sys
from functools import partial

import numpy as np

import lenswright as lw
from suite import ROOT, Command, Function, Peer, Section
from suite.lenses import NOTE, afresh, lens, write_lenses


def first_trial(result):
    """The builds of which a result's first trial is number 0."""
    from lenswright.analysis.tolerance_errors import Workshop, draw_shares

    errors = lw.perturbations(result.lens, result.grade)
    shares = draw_shares(errors, result.grade, 1, np.random.default_rng([result.seed, 0]))
    return Workshop(result.lens, errors).build(shares)


def one_build_in_optiland():
    sys.path.insert(0, str(ROOT / "tests"))
    from optiland_builds import measured_in_optiland

    result = lw.tolerance(lens(), trials=1)
    trial = (result.lens, first_trial(result), 0, result.focus_gap, result.trials.refocus[0])
    return partial(measured_in_optiland, *trial, round((result.rays / 2) ** 0.5), False)


def trials(scale):
    return lw.tolerance(lens(), trials=1000 * scale)


SECTION = Section(
    "Tolerancing",
    f"{NOTE} Optiland traces the same number of rays, but neither aims them nor finds the focus.",
    prepare=write_lenses,
    commands=[
        Command(
            "`lenswright tolerance`",
            "1,000 trials",
            lambda scale: ["tolerance", "lens-1.zmx", "--trials", 1000 * scale],
            compiles=True,
        )
    ],
    functions=[
        Function(
            "`tolerance`",
            "1,000 trials",
            lambda scale: afresh(lw.tolerance, lens(), trials=1000 * scale),
            {"Optiland": Peer(one_build_in_optiland, 1 / 1000)},
        ),
        Function(
            "`tolerance_figures`",
            "1,000 trials",
            lambda scale: partial(lw.tolerance_figures, trials(scale)),
        ),
        Function(
            "`load_grade` and `perturbations`",
            "10 surfaces",
            lambda scale: afresh(
                lambda one: lw.perturbations(one, lw.load_grade("high")), lens(surfaces=scale)
            ),
        ),
    ],
)
