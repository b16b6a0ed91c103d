"""Runs a section's lines, each in a process of its own, and prints its tables."""

import json
import sys
import tempfile
from functools import partial

from timing import command, duration, markdown, process

from suite import ROOT, section

_COMMANDS = ("Command", "Input", "First run", "Cold", "MB", "×10", "MB", "Peer")
_FUNCTIONS = ("Function", "Input", "Cold", "Warm", "MB", "×10", "MB", "Fastest peer")


def run_section(name, options):
    """Returns what went wrong."""
    part, problems = section(name), []
    scales = (1,) if options.quick else (1, 10)

    def attempt(title, job, instead):
        try:
            return job()
        except RuntimeError as error:
            problems.append(f"{title}: {error}")
            return instead

    def table(header, lines, cells):
        failed = ["failed", *[""] * 5]
        rows = [
            [one.title, one.size, *attempt(one.title, partial(cells, i, one), failed)]
            for i, one in enumerate(lines)
        ]
        print(markdown(header, rows) + "\n" if rows else "", end="", flush=True)

    print(f"### {part.title}\n", *[f"{part.note}\n"] * bool(part.note), sep="\n", flush=True)
    for scale in scales:
        attempt(part.title, partial(part.prepare, scale), None)
    table(_COMMANDS, part.commands, lambda _, one: _command_cells(one, scales))
    peers = {}
    if any(one.peers for one in part.functions):
        peers = attempt("Peers", lambda: json.loads(_work(name, "peers").output), {})
    table(_FUNCTIONS, part.functions, partial(_function_cells, name, scales, peers))
    for title, make in part.tables.items():
        print(f"{title}:\n\n{attempt(title, partial(make, options), 'failed')}", flush=True)
    return problems


def settled(run):
    """The result of `run()`, from a call that added nothing to the cache."""
    from lenswright.compiled import cache_folder

    before = set(cache_folder().rglob("*"))
    result = run()
    return result if set(cache_folder().rglob("*")) <= before else run()


def _command_cells(line, scales):
    def run(scale, **environment):
        return command(*line.arguments(scale), statuses=line.statuses, **environment)

    usual, first, large, peer = settled(partial(run, 1)), "", ["", ""], ""
    if usual.time.wall < 1:
        usual = min(usual, run(1))
    if line.compiles and 10 in scales:
        with tempfile.TemporaryDirectory() as empty:
            first = duration(run(1, LENSWRIGHT_CACHE=empty).time.wall)
    if line.size and 10 in scales:
        large = _cost(settled(partial(run, 10)))
    if line.peer:
        seconds = process(sys.executable, "-c", line.peer[1]).time.wall
        peer = _against(line.peer[0], seconds, usual.time.wall)
    return [first, *_cost(usual), *large, peer]


def _cost(run):
    return [duration(run.time.wall), f"{run.megabytes:.0f}"]


def _function_cells(name, scales, peers, number, line):
    run = settled(partial(_work, name, number, *(scales if line.size else [1])))
    usual, *large = json.loads(run.output)
    cells = [duration(usual["called"] - run.began)]
    for one in (usual, *large):
        cells += [duration(one["seconds"]), f"{one['megabytes']:.0f}"]
    fastest = min(peers.get(str(number), []), default=None)
    peer = _against(fastest[1], fastest[0], usual["seconds"]) if fastest else ""
    return [*cells, *["", ""] * (not large), peer]


def _work(*arguments):
    return process(
        sys.executable, "-m", "suite.worker", *arguments, PYTHONPATH=str(ROOT / "benchmarks")
    )


def _against(peer, theirs, ours):
    ratio = theirs / ours
    return f"{peer}: {duration(theirs)}, {ratio:,.{int(ratio < 10)}f} × ours"
