"""Senders that retry write to two servers while faults strike. Afterwards everything must equal a backtest.

    python -m tests.faults.run [--faults 200] [--seed 0] [--store cluster] [--without version-check]

The seed fixes the points and the faults, though not the moment at which each lands.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.faults import faults, verdict
from tests.faults.site import SAFEGUARDS, STORES, Site

_STEPS_AT_LEAST = 700


def run(folder, store, seed, count=None, without=None):
    """Every fault that the store can have comes once in each round. With no `count` there is one round."""
    with Site(folder, store, seed, without) as site:
        site.open()
        kinds, struck, started = faults.possible(site), Counter(), time.monotonic()
        for number in range(count or len(kinds)):
            if number % len(kinds) == 0:
                site.random.shuffle(kinds)
            fault = kinds[number % len(kinds)]
            print(f"{time.monotonic() - started:6.1f} s  {number + 1:3}  {fault.__name__}", flush=True)
            site.wait_for_answers()
            fault(site)
            if site.cluster:
                site.cluster.settle()
            struck[fault.__name__] += 1
        site.finish(_STEPS_AT_LEAST)
        return {**struck, "requests retried": site.retries(), **verdict.check(site)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", choices=STORES, default=STORES[0])
    parser.add_argument("--without", choices=SAFEGUARDS, help="take a safeguard out, which must make the run fail")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the logs and data in this new folder")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        counts = run(folder, options.store, options.seed, options.faults, options.without)
    print("\n| | count |\n|---|---|", *(f"| {name} | {count:,} |" for name, count in counts.items()), sep="\n")
    print("\nNothing was lost or repeated, and the scores and alerts are the backtest's.")


if __name__ == "__main__":
    main()
