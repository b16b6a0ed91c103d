"""The JSON API gives what the Python API gives."""

import csv
import io
import re
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import cv2
import pytest
from pytest import approx

from lenswright import Spec, analyze, confocal, figures, hartmann, read_lens
from lenswright.confocal.simulator import DEFAULT_SETUP
from lenswright.formats.zmx_writer import zmx_text
from lenswright.inputs import InputModel
from lenswright.web import forms

SPEC = {"efl": 100, "f_number": 6, "half_field_deg": 1, "max_elements": 2, "glasses": ["schott"]}


def keys_of(model, prefix):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = [kind for kind in kinds if InputModel in getattr(kind, "__mro__", ())]
        yield from keys_of(inner[0], f"{prefix}{name}.") if inner else [prefix + name]


@pytest.mark.parametrize(
    ("model", "prefix", "groups"),
    [
        (Spec, "spec.", [forms.LENS, forms.MICROSCOPE, forms.COMMON, *forms.FOLDED.values()]),
        (hartmann.Bench, "bench.", forms.HARTMANN.values()),
        (confocal.Setup, "setup.", forms.CONFOCAL.values()),
    ],
)
def test_a_form_has_a_field_for_every_key(model, prefix, groups):
    """Or a file that is loaded into it would lose a value unseen."""
    shown = {
        re.sub(r"\.\d+", "", one.key)
        for group in groups
        for entry in group
        for one in (entry, *entry.instead)
    }
    wanted = set(keys_of(model, prefix)) - {"spec.catalogs"}  # these are uploads
    assert {key for key in shown if key.startswith(prefix)} == wanted


@pytest.mark.parametrize("name", forms.PRESETS)
def test_a_preset_is_a_valid_specification(client, name):
    assert "Aperture" in client.start("/api/designs/check", spec=forms.PRESETS[name])


def test_the_description_covers_the_api(client):
    described = client.get("/api/openapi.json").json()
    assert {"/api/designs", "/api/lenses", "/api/hartmann", "/api/confocal"} <= {
        *described["paths"]
    }
    assert "efl" in described["components"]["schemas"]["Spec"]["properties"]


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ({"spec": SPEC | {"efl": "2,8"}}, "efl"),
        ({"spec": SPEC | {"limits": {"min_air_gap": -1}}}, "min_air_gap"),
        ({"spec": SPEC | {"wavelengths": ["0.55"]}}, "wavelengths"),
        ({"spec": SPEC, "count": 0}, "count"),
        ({"spec": SPEC, "time": "nan"}, "time"),
        ({"spec": [1]}, "spec"),
    ],
)
def test_an_error_names_its_field(client, body, key):
    answer = client.post("/api/designs", json=body)
    assert answer.status_code == 422
    assert [name.split(".")[-1] for name in answer.json()["fields"]] == [key]


def test_a_search_shows_lenses_stops_goes_further_and_exports(client, tmp_path):
    job = client.start("/api/designs", spec=SPEC | {"goal": "spot"}, count=3, time=600)
    job = client.wait(job, lambda job: job["lenses"])
    url, early = f"/api/jobs/{job['id']}", job["lenses"][0]["key"]
    assert job["state"] == "running"
    assert client.post(f"{url}/further").status_code == 409
    job = client.wait(client.start(f"{url}/stop"))
    assert (job["state"], job["stopped"]) == ("done", True)
    stopped = job["lenses"][0]["figures"]["rms_spot_um"]
    client.wait(client.start(f"{url}/further"), lambda job: job["state"] == "running")
    best = client.wait(client.start(f"{url}/stop"))["lenses"][0]
    assert best["figures"]["rms_spot_um"] <= stopped

    for key, kind in ((best["key"], "zmx"), (best["key"], "seq"), (early, "zmx")):
        (path := tmp_path / f"{key}.{kind}").write_bytes(
            client.get(f"{url}/lenses/{key}/export/{kind}").content
        )
        assert read_lens(path).efl == approx(100, rel=1e-3)
    saved = Spec(**tomllib.loads(client.get(f"{url}/downloads/spec.toml").text))
    assert (saved.efl, saved.f_number, saved.goal) == (100, 6, "spot")
    folder = zipfile.ZipFile(io.BytesIO(client.get(f"{url}/downloads/designs.zip").content))
    assert {"design-01.zmx", "designs.json", "report.html"} <= set(folder.namelist())


def test_a_search_on_an_uploaded_catalog_names_no_folder(client):
    # Schott's Sellmeier coefficients for N-BK7, under another name.
    agf = "NM MINE 2 0 1.5168 64.17 0 1\nCD 1.03961212 0.00600069867 0.231792344 0.0200179144 "
    shelf = client.upload("shelf.agf", agf + "1.01046945 103.560653\nLD 0.3 2.5\n")
    spec = SPEC | {"max_elements": 1, "glasses": None}
    job = client.wait(client.start("/api/designs", spec=spec, catalogs=[shelf], count=1, time=0.1))
    url = f"/api/jobs/{job['id']}"
    assert "MINE" in client.get(f"{url}/lenses/{job['lenses'][0]['key']}/export/zmx").text
    saved = client.get(f"{url}/downloads/spec.toml").text
    assert tomllib.loads(saved)["catalogs"] == ["shelf.agf"]
    loaded = client.get(f"/api/files/{client.upload('spec.toml', saved)}/spec").json()
    assert "catalogs" not in loaded["values"] and "shelf.agf" in loaded["notes"][0]
    folder = zipfile.ZipFile(io.BytesIO(client.get(f"{url}/downloads/designs.zip").content))
    assert not any(shelf.encode() in folder.read(name) for name in folder.namelist())


def test_a_search_that_finds_nothing_can_still_be_stopped(client):
    spec = SPEC | {"limits": {"max_total_track": 20, "min_working_distance": 15}}
    job = client.start("/api/designs", spec=spec, time=600)
    client.wait(job, lambda job: job["state"] != "queued")
    job = client.wait(client.start(f"/api/jobs/{job['id']}/stop"))
    assert (job["state"], job["lenses"]) == ("cancelled", [])


def test_twenty_analyses_at_once_all_give_the_librarys_figures(client, doublet, tmp_path):
    (path := tmp_path / "doublet.zmx").write_text(zmx_text(doublet))
    job = client.start("/api/lenses", file=client.upload(path.name, path.read_bytes()))
    url = f"/api/jobs/{job['id']}/lenses/{job['lenses'][0]['key']}/analysis"
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: client.get(url).json(), range(20)))
    own = [field["rms_spot_um"] for field in figures(analyze(read_lens(path)))["fields"]]
    assert all([field["rms_spot_um"] for field in one["fields"]] == own for one in answers)


def test_a_bad_file_is_named_as_its_owner_knows_it(client):
    answer = client.post("/api/lenses", json={"file": client.upload("my lens.zmx", b"no lens")})
    assert answer.status_code == 422
    assert answer.json()["error"].startswith("my lens.zmx")


def test_a_stack_of_frames_is_put_in_order_and_measured(client):
    z_um = confocal.scan_positions(DEFAULT_SETUP, 8, 49)
    array = confocal.LensArray.moulded(DEFAULT_SETUP, 4, seed=1)
    frames = [
        client.upload(f"frame-{number}.png", cv2.imencode(".png", frame)[1].tobytes())
        for number, frame in enumerate(array.frames(DEFAULT_SETUP, z_um, seed=1))
    ]
    body = {"setup": DEFAULT_SETUP.model_dump(), "scans": frames[::-1]}
    assert "“Step in z”" in client.wait(client.start("/api/confocal", **body))["problem"]["error"]
    job = client.wait(client.start("/api/confocal", **body, z_step_um=8))
    table = client.get(f"/api/jobs/{job['id']}/downloads/results.csv").text
    measured = [float(row["w040"]) for row in csv.DictReader(io.StringIO(table))]
    assert measured == approx(array.w040.ravel(), abs=0.03)  # the simulator's true values
