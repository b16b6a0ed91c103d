"""Each kind of specification, checked on the saved file with Optiland as the tracer."""

import json
import warnings
from itertools import pairwise
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from pytest import approx

from lenswright import (
    InfeasibleError,
    InputError,
    Spec,
    Surface,
    design,
    illumination,
    save_designs,
    tolerance,
    trace_rays,
    write_lens,
)
from lenswright.designer.inspection import inspect
from lenswright.designer.prescriptions import in_setting
from lenswright.designer.problem import Problem

EXAMPLES = Path(__file__).parents[2] / "examples"
CAMERA = {"efl": 35, "f_number": 4, "half_field_deg": 12, "max_elements": 4}


def best(spec=None, **keys):
    return design(spec or Spec(**CAMERA | keys), count=1, time=0.4).designs[0]


@pytest.fixture
def in_optiland(tmp_path):
    def load(lens):
        from optiland.fileio import load_zemax_file

        write_lens(lens, tmp_path / "lens.zmx", overwrite=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            optic = load_zemax_file(str(tmp_path / "lens.zmx"))
        optic.ray_tracer.set_aiming("robust", max_iter=40, tol=1e-8)
        return optic

    return load


def ray(optic, field, height):
    """Its height and its direction's sine at the image."""
    rays = optic.trace_generic(0.0, field, 0.0, height, optic.primary_wavelength)
    return abs(float(rays.y[0])), abs(float(rays.M[0]))


def test_a_microscope_has_its_true_na_and_its_cover_glass(in_optiland):
    one = best(Spec.load(EXAMPLES / "objective-10x.toml"))
    optic = in_optiland(one.lens)
    assert optic.paraxial.f2() == approx(200 / 10, rel=5e-4)
    assert ray(optic, 0.0, 1.0)[1] == approx(0.30, abs=1e-5)
    assert ray(optic, 1.0, 0.0)[0] == approx(22 / 2 / 10, rel=0.021)  # within the distortion
    gap, cover, behind = one.lens.surfaces[-3:]
    assert (cover.thickness, behind.thickness) == (0.17, 0) and gap.thickness >= 8
    assert one.elements == one.lens.elements - 1 <= 7


def test_a_machine_vision_lens_keeps_its_distance_and_its_limits(in_optiland):
    one = best(Spec.load(EXAMPLES / "machine-vision-25mm.toml"))
    optic = in_optiland(one.lens)
    assert one.lens.object_distance == 300
    assert (optic.paraxial.f2(), optic.paraxial.EPD()) == approx((25, 25 / 2.8), rel=5e-4)
    height, sine = ray(optic, 1.0, 0.0)
    assert height == approx(5.5, rel=0.0051) and np.degrees(np.arcsin(sine)) <= 10
    assert illumination(one.lens).relative_percent.min() >= 90
    elements = [face.glass for face in one.lens.surfaces[:-2] if face.glass]
    assert sum(glass.relative_cost for glass in elements) == approx(one.glass_cost)
    assert one.glass_cost <= 25 and one.diameter <= 22


@pytest.mark.parametrize(
    "keys",
    [
        {"efl": 40, "f_number": 5},
        {"object_distance": 70, "na": 0.05, "object_window": {"thickness": 4, "gap": 9}},
        {"object_na": 0.05, "limits": {"max_conjugate_length": 160}},
    ],
)
def test_a_relay_has_its_magnification_and_its_speed(in_optiland, keys):
    one = best(Spec(magnification=1, object_height=6, max_elements=4, **keys))
    optic = in_optiland(one.lens)
    assert optic.paraxial.magnification() == approx(-1, rel=1e-3)
    assert ray(optic, 0.0, 1.0)[1] >= 0.96 * 0.05  # a thin lens at 1:1 works at twice its f-number
    if "limits" in keys:
        assert one.lens.object_distance + one.total_track <= 160
    if "object_window" in keys:
        assert 9 + sum(face.thickness for face in one.lens.surfaces[:2]) == approx(70)


def test_the_stop_stays_where_it_is_put():
    front = best(stop="front", stop_distance=7.5).lens
    assert (front.stop, front.surfaces[0].thickness, front.surfaces[0].glass) == (1, 7.5, None)
    inside = best(stop=3).lens
    assert sum(face.glass is not None for face in inside.surfaces[: inside.stop]) == 3
    assert inside.media[inside.stop - 1 : inside.stop + 1] == (None, None)


def test_a_telecentric_lens_has_its_exit_pupil_far_away(in_optiland):
    optic = in_optiland(best(limits={"max_chief_ray_angle_deg": 0.5}).lens)
    assert max(ray(optic, field, 0.0)[1] for field in (0.4, 0.7, 1.0)) <= np.radians(0.5)


def test_by_default_a_design_suits_a_shop():
    one = best(sequence=[1, 2, 1], limits={"min_edge_thickness": 1.2, "mount_margin": 1.5})
    diameters = iter(one.element_diameters)
    for front, back in pairwise(one.lens.surfaces):
        assert front.thickness == round(front.thickness, 2)
        assert front.radius == approx(round(front.radius, 3), rel=1e-14)
        if front.glass:
            rim = max(front.semi_diameter, back.semi_diameter) + 1.5
            assert next(diameters) == approx(2 * rim, abs=0.15)
            sags = [
                c * rim**2 / (1 + np.sqrt(1 - (c * rim) ** 2))
                for c in (front.curvature, back.curvature)
            ]
            assert front.thickness - sags[0] + sags[1] > 1.2 - 0.01  # other colours reach further
        if front.glass and back.glass:
            assert abs(front.glass.expansion_ppm_per_k - back.glass.expansion_ppm_per_k) <= 6


def test_as_built_halves_the_error_of_the_spot_design():
    spec = Spec(efl=10, na=0.4, half_field_deg=3, max_elements=8)
    built, nominal = best(spec), best(spec.model_copy(update={"goal": "spot"}))
    assert nominal.rms_spot_um < built.rms_spot_um
    measured = [tolerance(one.lens, trials=125).rms_wavefront_p90 for one in (built, nominal)]
    assert measured == approx([built.as_built_waves, nominal.as_built_waves])
    assert measured[0] < measured[1] / 2


def test_a_weight_of_zero_leaves_a_wavelength_uncorrected():
    singlet = {"max_elements": 1, "f_number": 20, "half_field_deg": 0, "goal": "spot"}
    weighted = best(wavelengths=["d", "F"], wavelength_weights=[1, 0], **singlet)
    assert weighted.rms_spot_um == approx(best(wavelengths=["d"], **singlet).rms_spot_um, rel=0.02)
    assert [one.weight for one in weighted.lens.wavelengths] == [1, 0]


def test_only_glass_that_transmits_is_offered():
    glasses = Problem.of(Spec(**CAMERA, wavelengths="365-1700")).glasses[1:]
    assert len(glasses) > 30
    assert min(g.internal_transmittance(nm) for g in glasses for nm in (365, 1700)) >= 0.8


def test_a_catalog_beside_the_specification_gives_the_glass(tmp_path):
    # Cauchy's two terms, in the Schott formula for n².
    shelf = {"CROWN": "2.27 0 0.0125", "FLINT": "2.54 0 0.0275"}
    lines = (
        f"NM {name} 1 0 1.5 50 0 0\nCD {terms} 0 0 0\nLD 0.4 1\n" for name, terms in shelf.items()
    )
    (tmp_path / "shelf.agf").write_text("".join(lines))
    (tmp_path / "spec.toml").write_text(Spec(**CAMERA, catalogs="shelf.agf").to_toml())
    assert {glass.name for glass in best(tmp_path / "spec.toml").lens.glasses} == set(shelf)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("[mor]*.toml")), ids=lambda path: path.stem)
def test_a_specification_survives_its_toml(tmp_path, path):
    (tmp_path / "again.toml").write_text(Spec.load(path).to_toml())
    assert Spec.load(tmp_path / "again.toml") == Spec.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"object_distance": 30}, "no real image"),
        ({"object_distance": 300, "magnification": 0.1}, "two of efl"),
        ({"efl": None, "magnification": 1}, "does not set the lens's size"),
        ({"efl": None, "magnification": 1, "object_distance": 90}, "efl is not given"),
        ({"f_number": None, "object_na": 0.1}, "needs a finite object"),
        ({"microscope": {"magnification": 10, "na": 0.3}}, "Remove efl"),
        ({"tube_lens": 200}, r"under \[microscope\]"),
        ({"stop_distance": 5}, 'add stop = "front"'),
        ({"stop": "rear"}, "'rear' is not"),
        ({"stop": 1, "sequence": [2, 1]}, "inside a cemented group"),
        ({"wavelength_weights": [1, 2]}, "each of the 3"),
        ({"limits": {"max_diameter": 8}}, "above max_diameter"),
        ({"limits": {"max_glass_cost": 0.5}}, "cheapest glass"),
        ({"grade": "best"}, "no grade 'best'"),
    ],
)
def test_what_cannot_be_is_named(change, message):
    with pytest.raises((InputError, InfeasibleError), match=message):
        Problem.of(Spec(**CAMERA | change))


def test_a_search_shows_previews_stops_and_goes_further():
    spec, stop, seen = Spec(**CAMERA), Event(), []

    def look(designs):
        seen.append(designs)
        stop.set()

    first = design(spec, time=600, count=2, preview=look, stop=stop)
    assert first.stop_reason == "interrupted" and seen[0][0].as_built_waves > 0
    second = design(spec, time=0.2, count=2, seed=1, further=first)
    score = second.ranked_by
    assert second.designs[0].score(score) <= first.designs[0].score(score)


def test_a_concave_face_keeps_the_object_distance_at_its_rim():
    # A relay of this length wants a concave face as near to its object as it may be.
    limits = {"max_conjugate_length": 200, "max_chief_ray_angle_deg": 0.3, "mount_margin": 1}
    spec = Spec(magnification=1, working_f_number=5, object_height=6, limits=limits)
    for one in design(spec, count=3, time=0.6).designs:
        face, least = one.lens.surfaces[0], Problem.of(spec).limits["min_object_distance"]
        c, h = face.curvature, face.semi_diameter + 1
        sag = c * h * h / (1 + np.sqrt(1 - (c * h) ** 2))
        assert one.object_distance + min(sag, 0) >= least - 0.01


def test_a_lens_may_not_reach_into_the_window():
    keys = {"magnification": 2, "object_distance": 10, "object_na": 0.1, "object_height": 1}
    problem = Problem.of(Spec(**keys, object_window={"thickness": 2, "gap": 7.96}, goal="spot"))
    glass = problem.glasses[1]
    for curvature, is_kept in [(0.2, True), (-0.2, False)]:  # 0.09 mm of sag, in 0.04 of air
        faces = [Surface(curvature, 2.0, glass), Surface(-0.2, 20.0)]
        margins = inspect(problem, in_setting(problem, faces, 1, 10.0)).margins
        assert {one.name: one.is_kept for one in margins}["min_object_distance"] == is_kept


def test_a_magnification_that_is_left_open_is_reported(tmp_path):
    spec = Spec(efl=25, object_distance=100, na=0.05, image_height=2, max_elements=3)
    result = design(spec, count=1, time=0.2)
    save_designs(result, tmp_path)
    (saved,) = json.loads((tmp_path / "designs.json").read_text())["designs"]
    chief = trace_rays(result.designs[0].lens, fields=[0.01]).y.flat[0]
    assert saved["magnification"] == approx(chief / 0.01, rel=5e-3)
    assert saved["object_distance"] == 100
    assert f"is {saved['magnification']:.4g}" in result.notes[-1]
    assert "Object distance</th>" in (tmp_path / "report.html").read_text()


def test_a_field_angle_is_seen_from_a_thin_lens_if_the_distance_is_open():
    limits = {"max_conjugate_length": 180}  # which a thin lens at 1:2 divides into 120 and 60
    spec = Spec(magnification=0.5, na=0.05, half_field_deg=8, limits=limits)
    assert spec.geometry.field == approx(120 * np.tan(np.radians(8)))


def test_keys_as_people_type_them():
    assert Spec(**CAMERA, object_distance=float("inf")) == Spec(**CAMERA)
    assert Spec(**CAMERA, cover_glass="0.17") == Spec(**CAMERA, cover_glass=0.17)
    with pytest.raises(InputError, match=r"Move magnification under \[microscope\]"):
        Spec(magnification=10, microscope={"na": 0.3})


def test_an_option_that_moves_the_stop_drops_the_files_distance(tmp_path):
    path = tmp_path / "spec.toml"
    path.write_text(Spec(**CAMERA, stop="front", stop_distance=5).to_toml())
    assert Spec.load(path, stop="2") == Spec(**CAMERA, stop=2)
    assert Spec.load(path, stop="Front").stop_distance == 5
