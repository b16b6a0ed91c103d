"""What the server refuses, and how it keeps its queue and its folder within bounds."""

import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from lenswright.errors import InputError
from lenswright.formats.zmx_writer import zmx_text
from lenswright.web.bounds import Bounds, Refusal
from lenswright.web.jobs import OUR_FAULT, Job, Jobs
from lenswright.web.server import listen
from lenswright.web.store import FileStore, safe_name

SPEC = {"efl": 100, "f_number": 8, "half_field_deg": 1, "max_elements": 2}


@pytest.fixture
def held(serving):
    """A small server whose searches never start, because its warm-up never ends."""
    release = threading.Event()
    bounds = Bounds(file_mb=1, store_mb=2, active_jobs=3, abandoned_s=60)
    with serving(bounds=bounds, warm_up=release.wait) as client:
        yield client
        release.set()


@pytest.fixture
def jobs():
    one = Jobs(Bounds(active_jobs=2, kept_jobs=3, abandoned_s=0.3), lambda: None)
    yield one
    one.close()


def ended(job):
    deadline = time.monotonic() + 30
    while job.active:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return job.state


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "lens.example"},
        {"Host": "localhost.lens.example:80"},
        {"Origin": "http://lens.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_foreign_sender_is_refused(client, headers):
    for answer in (
        client.get("/api/status", headers=headers),
        client.post("/api/designs", json={"spec": SPEC}, headers=headers),
    ):
        assert answer.status_code == 403
        assert "answers only" in answer.json()["error"]


def test_its_own_page_is_served_under_either_name(client):
    host = f"localhost:{client.base_url.port}"
    answer = client.get("/", headers={"Host": host, "Origin": f"http://{host}"})
    assert answer.status_code == 200
    assert answer.headers["content-security-policy"].startswith("default-src 'self'")


def test_no_request_names_a_path(client, doublet, tmp_path):
    (grade := tmp_path / "grade.toml").write_text('base = "high"\n')
    for extra in ({"catalogs": [str(tmp_path / "a.agf")]}, {"GRADE": str(grade)}):
        answer = client.post("/api/designs", json={"spec": SPEC | extra})
        assert answer.status_code == 422
        assert re.search("cannot be paths|needs the command line", answer.json()["error"])
    uploaded = client.upload("spec.toml", f"efl = 9\nna = 0.1\nimage_height = 1\ngrade = '{grade}'")
    assert "needs the command line" in client.get(f"/api/files/{uploaded}/spec").json()["error"]
    opened = client.start("/api/lenses", file=client.upload("lens.zmx", zmx_text(doublet)))
    url = f"/api/jobs/{opened['id']}/lenses/{opened['lenses'][0]['key']}/improve"
    failed = client.wait(client.start(url, spec_file=uploaded))
    assert "needs the command line" in failed["problem"]["error"]
    assert client.post(url, json={"grade": str(grade)}).status_code == 422
    assert client.post("/api/lenses", json={"file": "../lens.zmx"}).status_code == 404
    assert client.get("/static/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("../../lens.zmx", "lens.zmx"),
        ("C:\\lenses\\Größe 2.seq", "Größe 2.seq"),
        ("..", "_"),
        ("NUL.zmx", "_NUL.zmx"),
        ("a\0<b>.png", "a__b_.png"),
        ("é" * 300 + "-017.png", "é" * 56 + "-017.png"),
    ],
)
def test_an_upload_keeps_only_a_plain_name(given, kept):
    assert safe_name(given) == kept


def test_sizes_are_bounded_with_a_message(held):
    large = held.post("/api/files?name=a.png", content=bytes(1_000_001))
    assert (large.status_code, "limit of 1 MB" in large.text) == (413, True)
    wordy = held.post("/api/designs", json={"spec": SPEC | {"glasses": ["x" * 300_000]}})
    assert (wordy.status_code, "limit of 200 kB" in wordy.text) == (413, True)
    assert held.post("/api/files?name=a.png", content=iter([b"unsized"])).status_code == 411


def test_twenty_searches_at_once_fill_the_queue_and_no_more(held):
    with ThreadPoolExecutor(20) as pool:
        answers = list(
            pool.map(lambda _: held.post("/api/designs", json={"spec": SPEC}), range(20))
        )
    assert sorted(one.status_code for one in answers) == [202] * 3 + [429] * 17
    assert all("busy with 3 jobs" in one.text for one in answers if one.is_error)
    waiting = next(one.json() for one in answers if one.is_success)
    assert (waiting["state"], waiting["phase"]) == ("queued", "compiling")
    assert held.start(f"/api/jobs/{waiting['id']}/stop")["state"] == "cancelled"
    assert held.post("/api/designs", json={"spec": SPEC}).status_code == 202


def test_a_full_store_drops_the_oldest_file_that_is_not_in_use(tmp_path):
    in_use = set()
    store = FileStore(tmp_path, Bounds(store_mb=2), lambda: in_use)

    def add():
        with store.adding("frame.png", 900_000) as file:
            file.path.write_bytes(bytes(900_000))
        return file.id

    in_use.add(first := add())
    second, third = add(), add()
    assert {path.name for path in tmp_path.iterdir()} == {first, third}
    with pytest.raises(Refusal, match="Add the file again"):
        store.path(second)
    in_use.add(third)
    with pytest.raises(Refusal, match="no room"):
        add()


def test_an_abandoned_job_is_stopped_and_one_behind_it_never_starts(jobs):
    started = []

    def work(job):
        started.append(job)
        while not job.stop.wait(0.01):
            if job is first and second.active:
                jobs.get(first.id)

    first, second = Job("design", {}), Job("design", {})
    jobs.submit(first, work)
    jobs.submit(second, work)
    assert (ended(second), ended(first)) == ("cancelled", "done")
    assert first.abandoned and second.abandoned and started == [first]


def test_a_job_that_breaks_says_so_and_old_ones_are_forgotten(jobs):
    broken = jobs.submit(Job("hartmann", {}), lambda job: 1 / 0)
    assert (ended(broken), str(broken.error)) == ("failed", OUR_FAULT)
    for _ in range(4):
        assert ended(jobs.submit(Job("hartmann", {}), lambda job: None)) == "done"
    with pytest.raises(Refusal, match="keeps the latest 3"):
        jobs.get(broken.id)


def test_a_port_in_use_is_named():
    with listen(0) as taken, pytest.raises(InputError, match=r"port \d+: address already in use"):
        assert taken.getsockname()[0] == "127.0.0.1"
        listen(taken.getsockname()[1])


def test_the_command_serves_until_ctrl_c_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [Path(sys.executable).with_name("lenswright"), "serve", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            url = process.stdout.readline().split()[-1]
            stored = httpx.post(f"{url}api/files?name=a", content="x", timeout=60, trust_env=False)
            assert stored.status_code == 201 and list(tmp_path.glob("lenswright-*/*/a"))
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()
    assert not list(tmp_path.glob("lenswright-*"))
