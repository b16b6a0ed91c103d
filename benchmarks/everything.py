"""Time every command and public function, and print the figures as Markdown.

    python benchmarks/everything.py [--only SECTION ...] [--quick] [--seed N]

It makes its own inputs, and needs the `dev` extra for the peers. The exit status is 1 if a line
fails, or if a command or a public function has no line.
"""

import argparse
import contextlib
import secrets
import sys
import tempfile
import time

from suite import SECTIONS, coverage, runner

KEY = """\
Times are by the wall clock, and memory is the peak. *First run* has an empty cache, so it compiles.
*Cold* is a fresh process: for a function, up to the end of its first call, with the imports and the
making of its input. *Warm* is the best later call. *×10* has ten times what the input's cell names.
A peer has the usual input. One marked * was timed on a part of it, and scaled.
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    names = [*SECTIONS, "coverage"]
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="SECTION")
    parser.add_argument("--quick", action="store_true", help="no first runs, no ×10, three designs")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.epilog = f"Sections: {', '.join(names)}."
    options, problems, began = parser.parse_args(), [], time.perf_counter()
    print(KEY, flush=True)
    with tempfile.TemporaryDirectory() as scrap, contextlib.chdir(scrap):
        for name in filter(SECTIONS.__contains__, options.only):
            start = time.perf_counter()
            problems += runner.run_section(name, options)
            print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if "coverage" in options.only:
        problems += [f"`{name}` has no line." for name in coverage.uncovered()]
    print(*problems, f"All took {time.perf_counter() - began:.0f} s", sep="\n", file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
