"""What the benchmarks share: timing a call or a command, and printing a table."""

import csv
import hashlib
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(sys.executable).with_name("lenswright")
# A child's peak memory starts from its parent's, so a bare Python stands between.
_LAUNCHER = """
import os, sys, time
began = time.time()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", began, time.time() - began, sum(used[:2]), used.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Time(NamedTuple):
    wall: float
    cpu: float

    def __str__(self):
        return f"{duration(self.wall)} ({duration(self.cpu)} of CPU)"


class Run(NamedTuple):
    time: Time
    megabytes: float  # at the peak, of the largest process
    began: float  # as `time.time()`
    status: int
    output: str
    errors: str

    def __str__(self):
        return f"{self.time}, {self.megabytes:.0f} MB"


def process(*arguments, cwd=None, statuses=(0,), **environment):
    """Run a program, given by its path. An exit status outside `statuses` raises."""
    done = subprocess.run(
        [sys.executable, "-IS", "-c", _LAUNCHER, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
    )
    errors, _, figures = done.stderr.rstrip().rpartition("\n")
    if done.returncode not in statuses or "Traceback" in errors:
        raise RuntimeError(f"{arguments[1:6]} ended with status {done.returncode}:\n{errors}")
    began, wall, cpu, peak = map(float, figures.split())
    return Run(Time(wall, cpu), megabytes(peak), began, done.returncode, done.stdout, errors)


def command(*arguments, **options):
    """Run `lenswright`, with the options of `process`."""
    return process(PROGRAM, *arguments, **options)


def megabytes(maxrss):
    return maxrss / 1e6 if sys.platform == "darwin" else maxrss * 1024 / 1e6


def once(job):
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    return Time(time.perf_counter() - wall, time.process_time() - cpu)


def best(job, seconds=0.2, repeats=30):
    """The fastest of up to `repeats` calls. No further call begins after `seconds`."""
    times = [once(job)]
    while len(times) < repeats and sum(one.wall for one in times) < seconds:
        times.append(once(job))
    return min(times)


def duration(seconds):
    """To two or three digits, with a unit."""
    value, unit = next(
        (seconds * gain, unit)
        for gain, unit in ((1, "s"), (1e3, "ms"), (1e6, "µs"))
        if seconds * gain >= 1 or unit == "µs"
    )
    return f"{value:,.{max(1 - math.floor(math.log10(value or 1)), 0)}f} {unit}"


def markdown(header, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], ""])


def lens_files(folder):
    return sorted(p for p in Path(folder).rglob("*") if p.suffix.lower() in (".zmx", ".seq"))


def index_in_hash_order(folder):
    """The rows of a collection's index.csv, in an order that nobody has chosen."""
    with (Path(folder) / "index.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return sorted(rows, key=lambda row: hashlib.sha256(row["file"].encode()).digest())
