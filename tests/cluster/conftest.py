import json
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from distributed import Client

from lenswright import Spec, design

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """A scheduler and workers as processes, in a folder that holds none of the tests' files."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        self.wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start_workers(self, *threads):
        with Client(self.address, set_as_default=False) as client:
            before = set(client.nthreads())
            options = [self.address, "--no-nanny", "--local-directory", self.folder]
            workers = [self._start("worker", *options, "--nthreads", count) for count in threads]
            self.wait_until(lambda: len(set(client.nthreads()) - before) == len(workers))
        return workers

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 240  # a kernel may have to compile
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        with (self.folder / "log").open("a") as log:
            self.processes.append(subprocess.Popen(command, cwd=self.folder, stderr=log))
        return self.processes[-1]


@contextmanager
def running(folder):
    cluster = Cluster(folder)
    try:
        cluster.start_scheduler()
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_workers(1, 2)
        yield cluster


@pytest.fixture
def bare_cluster(tmp_path):
    """A scheduler without workers, which the test may kill."""
    with running(tmp_path) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def triplet():
    return Spec(efl=50, f_number=5, half_field_deg=12, max_elements=3)


@pytest.fixture(scope="session")
def short_design(triplet):
    """`design` on a small effort, which is still counted in work."""

    def run(spec=triplet, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("lenswright.designer.driver._DEFAULT_CORE_SECONDS", 1.5)
            return design(spec, **{"count": 2, "seed": 5} | options)

    return run


@pytest.fixture(scope="session")
def unbroken(short_design):
    return short_design(threads=2)
