"""Compares random ONNX graphs with ONNX Runtime, and shrinks those that fail."""

import argparse
import os
import resource
import secrets
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.paths import BUILD
from hunting.cases import FAMILIES
from hunting.jobs import Hunt


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("utils/hunt", description=__doc__)
    parser.add_argument("--seed", type=int, help="of the first graph (default: a fresh one)")
    parser.add_argument("--count", type=int, default=1000, help="of graphs (default: 1000)")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--favor", choices=FAMILIES, help="draw more of these operators")
    parser.add_argument("--only", choices=["cpu", "vulkan", "interpreter"], help="run all on this")
    parser.add_argument("--patience", type=int, default=10, help="a job stops at this many faults")
    parser.add_argument("--folder", type=Path, default=BUILD / "hunt", help="for failing graphs")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    first = secrets.randbits(40) if arguments.seed is None else arguments.seed
    seeds, jobs = range(first, first + arguments.count), arguments.jobs
    print(f"Seeds {seeds.start} to {seeds.stop - 1}", flush=True)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as arguments.scratch, ThreadPoolExecutor(jobs) as pool:
        hunts = [Hunt(arguments, seeds[job::jobs]) for job in range(jobs)]
        tally = sum(pool.map(Hunt.run, hunts), Counter[str]())
    print(
        f"\n{tally['graphs']} graphs with {tally['nodes']} nodes passed in "
        f"{tally['milliseconds'] / 1000:.0f} CPU-seconds, and {tally['faults']} failed"
    )
    sys.exit(tally["faults"] > 0)


if __name__ == "__main__":
    main()
