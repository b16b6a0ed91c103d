"""A tolerance analysis as plain numbers, for JSON and tables."""

import math
from typing import Any

import numpy as np

from lenswright.analysis.tolerance import Sensitivity, Tolerancing, percentile
from lenswright.analysis.tolerance_grades import ARCMIN
from lenswright.arrays import Floats
from lenswright.lens.prescription import Lens

PERCENTILES = (50, 80, 90, 98)
_WIDEST_RADIUS_SHARE = 0.05  # beyond this, a limit on a radius is far from equal either way
_CONFIDENCE = 1.96  # standard errors, for 95%


def tolerance_figures(result: Tolerancing) -> dict[str, Any]:
    """All that `--json` prints. What is infinite or absent is None."""
    nominal, trials = result.nominal, result.trials
    waves, count = trials.rms_wavefront_waves, len(trials.rms_wavefront_waves)
    margin = 100 * _CONFIDENCE * math.sqrt(0.9 * 0.1 / count)  # of the rank, which is binomial
    bounds = percentile(waves, np.clip([90 - margin, 90 + margin], 0, 100))
    travel = trials.refocus - nominal.refocus
    return {
        "name": result.lens.name,
        "grade": result.grade.name,
        "trials": count,
        "seed": result.seed,
        **_spread("rms_wavefront", nominal.rms_wavefront_waves, waves),
        "rms_wavefront_p90_interval": [
            _finite(bounds[0]),
            _finite(bounds[1]) if 90 + margin < 100 else None,
        ],
        **_spread("worst_field_wavefront", nominal.worst_field_waves, trials.worst_field_waves),
        **_spread("rms_spot_um", nominal.rms_spot_um, trials.rms_spot_um),
        "threshold_waves": result.threshold_waves,
        "yield_percent": result.yield_percent,
        "failed_trials": int(np.isinf(waves).sum()),
        "focus_gap": result.focus_gap,
        "nominal_refocus": _finite(nominal.refocus[0]),
        "refocus_range": [_finite(end.reduce(travel)) for end in (np.fmin, np.fmax)],
        "field_kind": result.over.field_kind,
        "fields": [
            {"value": value, **_spread("rms_wavefront", perfect, built)}
            for value, perfect, built in zip(
                result.over.fields, nominal.field_waves.T, trials.field_waves.T, strict=True
            )
        ],
        "offenders": [_offender(result.lens, one) for one in result.sensitivities],
        "limits": result.grade.model_dump(mode="json"),
        "notes": list(result.notes),
    }


def _spread(name: str, nominal: Floats, values: Floats) -> dict[str, float | None]:
    found = zip(PERCENTILES, percentile(values, PERCENTILES), strict=True)
    return {
        f"{name}_nominal": _finite(nominal[0]),
        **{f"{name}_p{percent}": _finite(value) for percent, value in found},
    }


def _offender(lens: Lens, one: Sensitivity) -> dict[str, Any]:
    error = one.error
    curvature = abs(lens.surfaces[error.first - 1].paraxial_curvature)
    match error.kind:
        case "radius" if error.limit <= _WIDEST_RADIUS_SHARE * curvature:
            limit, unit = error.limit / curvature**2, "mm"
        case "radius":
            limit, unit = error.limit, "1/mm"
        case "index":
            limit, unit = error.limit, ""
        case "abbe":
            limit, unit = 100 * error.limit, "%"
        case "wedge" | "tilt":
            limit, unit = error.limit / ARCMIN, "arcmin"
        case _:
            limit, unit = error.limit, "mm"
    return {
        "kind": error.kind,
        "surfaces": [error.first, error.last],
        "limit": limit,
        "unit": unit,
        "added_waves": _finite(one.added_waves),
        "rms_wavefront_waves": _finite(one.rms_wavefront_waves),
        "refocus": _finite(one.refocus),
    }


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
