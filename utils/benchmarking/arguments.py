"""The options that all the benchmarks take."""

import argparse
import os
from collections.abc import Sequence

CORES = len(os.sched_getaffinity(0))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_timing_options(
    parser: argparse.ArgumentParser, turns: int, threads: Sequence[int] = (1, 2)
) -> None:
    add = parser.add_argument
    counts = sorted({min(count, CORES) for count in threads})
    add("--threads", nargs="+", type=positive, default=counts, help="default: %(default)s")
    add("--turns", type=positive, default=turns, help=f"turns for each engine (default: {turns})")


def parse_checking_threads(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = parser.parse_args()
    if max(arguments.threads) > CORES:
        # Opweave would use fewer threads than its peers.
        parser.error(f"--threads: this process may use only {CORES}")
    return arguments
