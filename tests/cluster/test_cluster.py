"""Every expected value is what the same call gives on this machine's threads."""

import json
import os
import signal
import socket
import subprocess
import sys
from operator import add
from threading import Timer

import numpy as np
import pytest
from typer.testing import CliRunner

from lenswright import ClusterError, confocal, hartmann, improve
from lenswright.cli.main import app
from lenswright.confocal.simulator import DEFAULT_SETUP
from lenswright.designer.archive_build import build_archive
from lenswright.formats.images import write_png
from lenswright.pools import open_pool

# The command, on the effort of `short_design` and with a checkpoint after every round.
SHORT_COMMAND = """
from lenswright.cli.main import main
from lenswright.designer import checkpoint, driver
driver._DEFAULT_CORE_SECONDS, checkpoint._LEAST_SECONDS = 1.5, 0
main()
"""


def test_a_seed_gives_the_same_designs_though_a_worker_is_killed(cluster, short_design, unbroken):
    (victim,) = cluster.start_workers(1)

    def kill_within_the_next_round(state):
        if state.phase == "searching" and state.done > 0.3:
            Timer(0.01, victim.kill).start()

    result = short_design(scheduler=cluster.address, progress=kill_within_the_next_round)
    assert victim.poll() == -9
    assert result.designs == unbroken.designs
    assert np.array_equal(result.pool["cost"], unbroken.pool["cost"])


def test_an_improvement_is_the_same(cluster, unbroken, monkeypatch):
    monkeypatch.setattr("lenswright.designer.driver._DEFAULT_CORE_SECONDS", 0.5)
    threaded, spread = (
        improve(unbroken.designs[1].lens, search=True, efl=60, scheduler=address)
        for address in (None, cluster.address)
    )
    assert spread.after == threaded.after


def test_the_tasks_of_a_killed_worker_run_again_elsewhere(cluster):
    (victim,) = cluster.start_workers(1)

    def items():
        for number in range(40):
            if number == 10:
                victim.send_signal(signal.SIGSTOP)  # so that it certainly dies with tasks in hand
                Timer(0.3, victim.kill).start()
            yield number

    with open_pool(scheduler=cluster.address) as pool:
        assert list(pool.stream(add, 100, items())) == list(range(100, 140))
    assert victim.wait() == -9


def test_a_round_is_spread_over_every_worker(cluster):
    with open_pool(scheduler=cluster.address) as pool:
        ids = pool.gather(eval, "__import__('os').getpid()", [{}] * 12)
        assert pool.width == 3
    assert len(set(ids)) == 2 and os.getpid() not in ids


def test_a_killed_command_resumes_to_the_same_designs(cluster, triplet, unbroken, tmp_path):
    (tmp_path / "spec.toml").write_text(triplet.to_toml())
    command = [sys.executable, "-c", SHORT_COMMAND, "design", "spec.toml", "--count=2", "--seed=5"]
    checkpoint = tmp_path / "results" / "checkpoint.safetensors"
    with subprocess.Popen([*command, "--scheduler", cluster.address], cwd=tmp_path) as client:
        cluster.wait_until(lambda: checkpoint.exists() or client.poll() is not None)
        client.kill()
    assert client.returncode == -9
    again = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "went on from its checkpoint" in again.stdout and not checkpoint.exists()
    saved = json.loads((tmp_path / "results" / "designs.json").read_text())["designs"]
    assert [one["rms_spot_um"] for one in saved] == [one.rms_spot_um for one in unbroken.designs]


def test_an_archive_is_the_same_even_if_resumed_within_a_step(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("lenswright.designer.archive_build._STEP", 2)
    threaded = build_archive(tmp_path / "threads", 4, seed=3, threads=2)
    build_archive(tmp_path / "cluster", 3, seed=3, scheduler=cluster.address)
    spread = build_archive(tmp_path / "cluster", 4, seed=3, scheduler=cluster.address, resume=True)
    assert len(threaded) >= 4
    np.testing.assert_equal(vars(spread), vars(threaded))


def test_frames_give_the_same_values_and_errors(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, and cannot open these names
    bench = hartmann.Bench(pitch=0.57, plate_to_sensor=18, pixel=0.014)
    simulator = hartmann.Simulator(bench, hartmann.Rig(frame_px=850))
    (tmp_path / "bench.toml").write_text(bench.as_toml())
    write_png("reference.png", simulator.frame(seed=0))
    for name, order in {"a.png": "-3 -1 x 20", "b.png": "+4"}.items():
        lens = hartmann.SpectacleLens.made_to(hartmann.Prescription.parse(order))
        write_png(name, simulator.frame(lens, seed=1))
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:3000])
    frames = ["a.png", "cut.png", "absent.png", "b.png"] * 3
    command = ["hartmann", "measure", *frames, "--bench=bench.toml", "--reference=reference.png"]
    threaded, spread = (
        CliRunner().invoke(app, [*command, "--json", *more], catch_exceptions=False).stdout
        for more in ([], ["--scheduler", cluster.address])
    )
    assert spread == threaded
    assert ["error" in json.loads(line) for line in spread.splitlines()] == [0, 1, 1, 0] * 3


def test_scans_give_the_same_values(cluster, monkeypatch):
    monkeypatch.setattr("lenswright.confocal.scans._BLOCK_VALUES", 30_000)
    z_um, w040 = confocal.scan_positions(DEFAULT_SETUP), np.linspace(-0.6, 0.2, 1500)
    scans = confocal.simulate_scans(DEFAULT_SETUP, z_um, w040, seed=0)
    threaded = confocal.measure(scans, DEFAULT_SETUP)
    spread = confocal.measure(scans, DEFAULT_SETUP, scheduler=cluster.address)
    np.testing.assert_equal(vars(spread), vars(threaded))
    assert spread.w040 == pytest.approx(w040, abs=0.05)


def test_workers_of_another_version_are_refused(cluster, monkeypatch):
    with open_pool(scheduler=cluster.address) as pool:
        monkeypatch.setattr("lenswright.pools.cluster.__version__", "9.9")
        with pytest.raises(ClusterError, match=r"just joined.*Install 9\.9"):
            pool.gather(add, 1, [1])
    refused = pytest.raises(ClusterError, match=r"worker at tcp.* runs Lenswright 0.*Install 9\.9")
    with refused, open_pool(scheduler=cluster.address):
        pass


def test_a_scheduler_without_workers_and_a_lost_one_are_named(bare_cluster, monkeypatch):
    monkeypatch.setattr("lenswright.pools.cluster._CONNECT_SECONDS", 1)
    address = bare_cluster.address
    with pytest.raises(ClusterError, match="has no workers"), open_pool(scheduler=address):
        pass
    (worker,) = bare_cluster.start_workers(1)
    with open_pool(scheduler=address) as pool:
        worker.kill()
        monkeypatch.setattr("lenswright.pools.cluster._PATIENCE_SECONDS", 0)
        with pytest.raises(ClusterError, match="lost all its workers"):
            pool.gather(add, 1, [1])
        bare_cluster.scheduler.kill()
        with pytest.raises(ClusterError, match="Lost the scheduler"):
            pool.gather(add, 1, [1])


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("lenswright.pools.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{ours.getsockname()[1]}"
        for address in (f"tcp://{place}", f"http://{place}", "127.0.0.1:port"):
            with pytest.raises(ClusterError, match="No Dask sch"), open_pool(scheduler=address):
                pass
        ours.listen()  # open, but silent
        with pytest.raises(ClusterError, match="No Dask sch"), open_pool(scheduler=place):
            pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "lenswright.pools.cluster", raising=False)
    with pytest.raises(ClusterError, match=r"lenswright\[cluster\]"), open_pool(scheduler=""):
        pass
