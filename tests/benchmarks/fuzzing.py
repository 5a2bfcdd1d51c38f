"""Runs the random cases of the tests many times over, each under a limit of time and memory.

python -m tests.benchmarks.fuzzing [TIMES] [CASE ...]        (needs fork, so not on Windows)

A fault is printed with its seed. `CASE(random.Random(SEED), folder)` makes it again.
"""

import os
import re
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from chronofit.core.errors import Refusal
from tests.trials.cases import CASES

MOST_SECONDS, MOST_BYTES = 10, 3 * 2**30


def outcome_of(case, seed):
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        with tempfile.TemporaryDirectory() as folder:
            case(Random(seed), Path(folder))
    except Refusal as refusal:
        starved = re.search("enough memory|out of memory", str(refusal))
        return "out of memory" if starved else "refused"
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
        return f"{type(error).__name__} in {Path(place.filename).name}:{place.lineno}"
    return "read"


def outcomes(case, seeds):
    """From a child process, which is replaced whenever it crashes or runs out of time."""
    while seeds:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
            for seed in seeds:
                os.write(writing, f"{outcome_of(case, seed)}\n".encode())
            os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as lines:
            found = lines.read().splitlines()
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            found.append(f"ended by {signal.Signals(-status).name}")
        yield from zip(seeds, found, strict=False)
        seeds = seeds[len(found) :]


def main(times=20, *names):
    warnings.simplefilter("error", RuntimeWarning)
    total = Counter()
    for case, number in CASES.items():
        if names and case.__name__ not in names:
            continue
        seeds = defaultdict(list)
        for seed, outcome in outcomes(case, range(int(times) * number)):
            seeds[outcome].append(seed)
        read, refused = (len(seeds.pop(outcome, [])) for outcome in ("read", "refused"))
        print(f"{case.__name__}: {read:,} read, {refused:,} refused", flush=True)
        for fault, own in seeds.items():
            print(f"    {len(own)} x {fault}, seeds {own[:4]}", flush=True)
        total.update(sound=read + refused, faults=sum(map(len, seeds.values())))
    print(f"{total.total():,} cases, {total['faults']:,} faults")
    return bool(total["faults"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
