"""The three flows, as a user goes through them in Chromium."""

import re
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect
from pytest import approx

from lenswright import Spec, hartmann, read_lens, write_lens
from lenswright.formats.images import write_png
from lenswright.hartmann.simulator import random_lens


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def saved(page, link, folder):
    with page.expect_download() as started:
        link.click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_design(page, tmp_path):
    panel, keys = page.locator("#design"), page.keyboard
    button(panel, "Doublet").click()
    efl = panel.get_by_label("Focal length")
    efl.fill("1,5")
    keys.press("Enter")
    expect(efl).to_have_accessible_description(re.compile("mm .*valid number"))
    efl.fill("80")
    glass = panel.get_by_role("textbox", name="Glass", exact=True)
    glass.fill("schot")
    keys.press("Enter")
    expect(glass).to_have_accessible_description(re.compile("'schot' is not a maker"))
    glass.fill("schott")
    panel.get_by_text("Search", exact=True).click()
    panel.get_by_label("Search for").fill("600")
    keys.press("Enter")

    # Lenses show while the search runs, and a reload loses neither it nor the form.
    cards = panel.locator(".pick")
    expect(cards.nth(1)).to_be_visible()
    page.reload()
    expect(cards.nth(1)).to_be_visible()
    expect(efl).to_have_value("80")
    button(panel, "Stop").click()
    button(panel, "Search further").click()
    expect(panel.locator(".status")).to_have_text("Searching")
    button(panel, "Stop").click()
    expect(panel.locator(".status")).to_contain_text("Stopped: ")

    panel.get_by_label("Horizontal axis").select_option("working_distance")
    expect(panel.locator(".plot")).to_contain_text("Working distance (mm)")
    sizes = panel.locator(".sketch svg").evaluate_all("all => all.map(svg => svg.clientWidth)")
    assert max(sizes) - min(sizes) <= 1
    expect(panel.locator(".points button")).to_have_count(len(sizes))

    cards.first.focus()
    for key in ("ArrowRight", "Enter"):
        keys.press(key)
    sheet = panel.locator(".sheet")
    for words in ("design-02", "Prescription, in mm", "Spot diagrams", "Modulation", "Yield:"):
        expect(sheet.get_by_text(words).first).to_be_visible()
    keys.press("ArrowLeft")
    lens = read_lens(saved(page, sheet.get_by_label("design-01: .zmx"), tmp_path))
    assert lens.efl == approx(80, rel=1e-3)
    expect(sheet).to_contain_text(f"{lens.surfaces[1].radius:.4f}")
    spec = saved(page, panel.get_by_role("link", name="Specification"), tmp_path)
    assert Spec.load(spec).efl == 80
    report = saved(page, panel.get_by_role("link", name=re.compile("Report$")), tmp_path)
    assert "design-02" in report.read_text()

    sheet.focus()
    for key in ("Escape", "c", "ArrowRight", "c"):
        keys.press(key)
    expect(sheet.get_by_role("heading", level=2)).to_have_text(["design-01", "design-02"])
    expect(sheet.locator(".better").first).to_be_visible()

    button(panel, "Microscope objective").click()
    expect(efl).to_be_hidden()
    panel.locator("[type=file]").set_input_files(spec)
    expect(efl).to_have_value(re.compile(r"^80(\.0)?$"))
    assert fits_a_phone(page)


def test_open_and_improve(page, doublet, tmp_path):
    name = "<img src=x onerror=alert(1)><b>f/6</b>"
    write_lens(replace(doublet, name=name), path := tmp_path / "finder.zmx")
    (broken := tmp_path / "broken.zmx").write_text("no lens")
    page.get_by_role("tab", name="Design").press("ArrowRight")
    panel = page.locator("#open")
    sheet = panel.locator(".sheet")
    panel.locator("[type=file]").set_input_files(path)
    expect(sheet.locator(".name")).to_have_text(name)
    expect(sheet.get_by_text("Yield:")).to_be_visible()
    expect(sheet.locator("img")).to_have_count(0)
    sheet.get_by_text("Fans, field curves").click()
    expect(sheet.get_by_role("heading", name="Ray fans")).to_be_visible()

    panel.get_by_text("Lock", exact=True).click()
    panel.get_by_label("Lock thickness 1").check()
    panel.get_by_label("Lock the glass after surface 2").check()
    panel.get_by_label("Goal").select_option("spot")
    panel.get_by_label("Search for").fill("0.5")
    button(panel, "Improve").click()
    spots = sheet.locator(".compared tr:first-child td:nth-child(2)")
    expect(spots).to_have_count(2)
    page.reload()
    expect(spots).to_have_count(2)
    before, after = map(float, spots.all_inner_texts())
    assert after < before
    improved = read_lens(saved(page, sheet.get_by_label("finder-after: .zmx"), tmp_path))
    assert (improved.surfaces[0].thickness, improved.surfaces[1].glass.name) == (4, "N-SF2")
    assert improved.efl == approx(doublet.efl, rel=1e-3)

    panel.locator("[type=file]").set_input_files(broken)
    expect(panel.get_by_role("alert").first).to_contain_text("broken.zmx")
    expect(sheet).to_be_empty()


def test_measure_dropped_frames(page, tmp_path):
    simulator = hartmann.Simulator(rig=hartmann.Rig(plate_diameter=5, frame_px=1152))
    order = hartmann.Prescription.parse("-3.00 -1.00 x 45")
    write_png(tmp_path / "ref.png", simulator.frame(seed=0))
    lens = random_lens(np.random.default_rng(0), order)[1]
    write_png(tmp_path / "left.png", simulator.frame(lens, seed=1))
    (tmp_path / "empty.png").touch()
    (tmp_path / "bench.toml").write_text(simulator.bench.as_toml())

    page.get_by_role("tab", name="Measure").click()
    panel = page.locator("#hartmann")
    files = [str(path) for path in tmp_path.iterdir()]
    drag = {"x": 800, "y": 400, "data": {"items": [], "files": files, "dragOperationsMask": 1}}
    chromium = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        chromium.send("Input.dispatchDragEvent", drag | {"type": step})
    expect(panel.get_by_label("Hole pitch")).to_have_value("0.57")
    button(panel, "Measure").click()

    expect(panel.locator(".status")).to_have_text("2 frames, 1 refused")
    cells = panel.get_by_role("row", name="left.png").get_by_role("cell")
    expect(cells.first).to_have_text("left.png")
    measured = [float(re.search(r"[-\d.]+", text)[0]) for text in cells.all_inner_texts()[1:4]]
    assert measured == approx([-3, -1, 45], rel=0.02)  # what the simulated lens was made to
    expect(panel.get_by_text("Local mean power")).to_be_visible()
    table = saved(page, panel.get_by_role("link", name="Results as CSV"), tmp_path).read_text()
    assert "empty.png is truncated" in table and "lenswright-" not in table
    assert fits_a_phone(page)


def test_measure_a_simulated_array(page):
    page.get_by_role("tab", name="Measure").click()
    button(page, "Confocal scan").click()
    panel = page.locator("#confocal")
    button(panel, "Try an example").click()
    expect(panel.get_by_text("Spherical aberration w040")).to_be_visible()
    true, measured = (
        float(re.search(r"mean (w040 )?of (\S+)", panel.get_by_text(words).inner_text())[2])
        for words in ("true w040", "unflagged lenses")
    )
    assert measured == approx(true, abs=0.002)

    page.reload()
    expect(panel.get_by_label("Step in z")).to_have_value("4")
    panel.get_by_label("Tolerance").fill("0.05")
    button(panel, "Measure").click()
    expect(panel.get_by_role("heading", name="± 0.05 waves")).to_be_visible()
