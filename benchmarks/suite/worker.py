"""A fresh process that times one function, or a section's peers, and prints JSON."""

import json
import resource
import sys
import time
import warnings

from timing import best, megabytes, once

from suite import section

_NO_SECOND_CALL_S = 1.5  # at ×10 all is loaded already, so one long call will do


def function(line, scales):
    found = []
    for scale in scales:
        job = line.make(scale)
        first, called = once(job), time.time()
        warm = first if scale > 1 and first.wall > _NO_SECOND_CALL_S else best(job, 0.1)
        peak = megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        found.append({"called": called, "seconds": warm.wall, "megabytes": peak})
    return found


def peer_seconds(peer):
    job = peer.make()
    job()
    return best(job, 0.1).wall / peer.share


def peers(lines):
    warnings.simplefilter("ignore")
    return {
        number: [
            (peer_seconds(peer), name + "*" * (peer.share < 1)) for name, peer in line.peers.items()
        ]
        for number, line in enumerate(lines)
    }


if __name__ == "__main__":
    name, which, *scales = sys.argv[1:]
    lines, out, sys.stdout = section(name).functions, sys.stdout, sys.stderr
    found = peers(lines) if which == "peers" else function(lines[int(which)], map(int, scales))
    json.dump(found, out)
