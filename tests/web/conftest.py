import os
import shutil
import threading
import time
from contextlib import contextmanager

import httpx
import pytest

from lenswright.lens.prescription import Aperture, Lens, Surface
from lenswright.web.app import create_app
from lenswright.web.server import address, listen, server

PATIENCE_S = 300  # an empty cache compiles first


class Client(httpx.Client):
    def upload(self, name, content):
        answer = self.post("/api/files", params={"name": name}, content=content)
        assert answer.status_code == 201, answer.text
        return answer.json()["id"]

    def start(self, path, **body):
        answer = self.post(path, json=body)
        assert answer.is_success, answer.text
        return answer.json()

    def wait(self, job, until=lambda job: job["state"] not in ("queued", "running")):
        deadline = time.monotonic() + PATIENCE_S
        while not until(job):
            assert job["state"] in ("queued", "running") and time.monotonic() < deadline, job
            job = self.get(f"/api/jobs/{job['id']}", params={"after": job["revision"]}).json()
        return job


@pytest.fixture(scope="session")
def serving():
    """Start a real server on a free port of loopback, and give a client of it."""

    @contextmanager
    def start(**options):
        with listen(0) as listener:
            running = server(create_app(**options))
            thread = threading.Thread(target=running.run, args=[[listener]])
            thread.start()
            try:
                with Client(base_url=address(listener), timeout=PATIENCE_S, trust_env=False) as one:
                    one.get("/api/status")
                    yield one
            finally:
                running.should_exit = True
                thread.join()

    return start


@pytest.fixture(scope="session")
def client(serving):
    with serving() as one:
        yield one


@pytest.fixture(scope="session")
def doublet():
    """A cemented achromat of about 100 mm, a little out of shape, so that it can be improved."""
    from lenswright import bundled

    crown, flint = (bundled().get(name) for name in ("N-BK7", "N-SF2"))
    surfaces = (Surface(1 / 58, 4, crown), Surface(-1 / 47, 2.5, flint), Surface(-1 / 152, 96))
    lens = Lens(surfaces, Aperture("entrance_pupil", 16)).with_fields([0, 1])
    return lens.with_wavelengths([587.5618, 486.1327, 656.2725])


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which(os.environ.get("CHROMIUM", "chromium"))):
        pytest.skip("Chromium is absent: run `make browser`, or name it in CHROMIUM")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser, client):
    """The page at a laptop's size. It must throw nothing, and ask nothing of another host."""
    deadline = time.monotonic() + PATIENCE_S
    while not client.get("/api/status").json()["ready"]:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    own, faults = str(client.base_url), []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda one: own in one.url or faults.append(one.url))
        page.goto(own)
        yield page
    assert not faults
