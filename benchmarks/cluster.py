"""What a cluster costs: the same jobs on threads, and on as many Dask workers on this machine.

python benchmarks/cluster.py [--workers 2] [--only confocal]
"""

import argparse
import tempfile
import time
from functools import partial
from operator import add
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from timing import Time, best, duration, markdown, once

from lenswright import Spec, confocal, design, hartmann
from lenswright.compiled import available_threads
from lenswright.confocal.simulator import DEFAULT_SETUP
from lenswright.designer.archive_build import build_archive
from lenswright.formats.images import write_png
from lenswright.pools import open_pool


def jobs(folder, threads):
    """Each by its title: a function of a size and `scheduler`, a size to warm up on, the size."""
    simulator, frame = hartmann.Simulator(), folder / "lens.png"
    focimeter = hartmann.Focimeter(simulator.bench, simulator.frame(seed=0))
    lens = hartmann.SpectacleLens.made_to(hartmann.Prescription.parse("-3 -1 x 20"))
    write_png(frame, simulator.frame(lens, seed=1))
    z_um, w040 = confocal.scan_positions(DEFAULT_SETUP), np.linspace(-0.6, 0.2, 200_000)
    curves = confocal.simulate_scans(DEFAULT_SETUP, z_um, w040, seed=0).values.T

    def search(elements, scheduler):
        spec = Spec(efl=35, f_number=4, half_field_deg=18, max_elements=elements)
        design(spec, threads=threads, scheduler=scheduler)

    def archive(count, scheduler):
        build_archive(
            folder / "archive", count, threads=threads, scheduler=scheduler, overwrite=True
        )

    def frames(count, scheduler):
        list(focimeter.measure_all([frame] * count, scheduler=scheduler))

    def scans(count, scheduler):
        confocal.measure(
            confocal.Scans.of(z_um, curves[:count]), DEFAULT_SETUP, scheduler=scheduler
        )

    return {
        "`design`, five elements": (search, 2, 5),
        "`archive`, 8 specifications": (archive, 2, 8),
        "`hartmann measure`, 100 frames": (frames, 4 * threads, 100),
        "`confocal measure`, 200,000 lenses": (scans, 12_000 * threads, 200_000),
    }


def empty_round(threads, scheduler):
    with open_pool(threads, scheduler) as pool:
        return duration(best(partial(pool.gather, add, 1, range(100)), 1.0).wall)


def timed(job, client):
    """With the CPU time of the workers. The scheduler runs in this process."""
    before = sum(client.run(time.process_time).values())
    wall, cpu = once(job)
    return Time(wall, cpu + sum(client.run(time.process_time).values()) - before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=available_threads())
    parser.add_argument("--only", default="", help="a word in the titles of the jobs to run")
    arguments = parser.parse_args()
    count = arguments.workers
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=count, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        places = None, cluster.scheduler_address
        rows = [["A round of 100 empty jobs", *(empty_round(count, place) for place in places)]]
        for title, (job, small, size) in jobs(Path(folder), count).items():
            if arguments.only not in title:
                continue
            rows.append([title])
            for place in places:
                job(small, place)
                rows[-1].append(timed(partial(job, size, place), client))
    print(markdown(["Job", "Threads", "Cluster"], rows))


if __name__ == "__main__":
    main()
