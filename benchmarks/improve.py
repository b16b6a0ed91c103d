"""Improve a sample of a collection of lens files, and count the outcomes by class of lens.

    python benchmarks/improve.py FOLDER [--each N] [--time SECONDS] [--goal GOAL] [--list]

The folder has an index.csv. From each class, and from the lenses with aspheres or a finite object,
it takes the first N readable files in the order of a hash of their names.
"""

import argparse
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from timing import index_in_hash_order, markdown

import lenswright as lw


def kind_of(row):
    if row["all_spherical"] == "0":
        return "with aspheres"
    return "finite object" if row["finite_conjugate"] == "1" else row["class"]


def outcome(lens, **options):
    """What became of the lens, its gain if it has one, and the verdict in words."""
    try:
        result = lw.improve(lens, **options)
    except lw.LenswrightError as error:
        return "refused", None, str(error)
    return "improved" if result.is_improved else "not improved", result.gain, result.notes[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", type=int, default=20)
    parser.add_argument("--time", type=float, default=0.5)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--goal")
    parser.add_argument("--list", action="store_true", help="name each lens that is not improved")
    given = parser.parse_args()
    found = defaultdict(list)
    for row in index_in_hash_order(given.folder):
        if len(found[kind_of(row)]) >= given.each:
            continue
        try:
            lens = lw.read_lens(given.folder / row["file"])
        except lw.LenswrightError:
            continue
        what, gain, words = outcome(lens, time=given.time, threads=given.threads, goal=given.goal)
        found[kind_of(row)].append((what, gain))
        if given.list and what != "improved":
            print(f"{what}\t{row['file']}\t{words}")
    rows, outcomes = [], ("refused", "improved", "not improved")
    everything = [one for runs in found.values() for one in runs]
    for kind, runs in [*sorted(found.items()), ("all", everything)]:
        counts, gains = Counter(what for what, _ in runs), [gain for _, gain in runs if gain]
        median = f"{statistics.median(gains):.1f}" if gains else ""
        rows.append([kind, len(runs), *(counts[what] for what in outcomes), median])
    print(markdown(["Kind", "Lenses", *map(str.capitalize, outcomes), "Median gain"], rows))


if __name__ == "__main__":
    main()
