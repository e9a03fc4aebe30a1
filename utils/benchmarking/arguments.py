"""The options that all the benchmarks take."""

import argparse
import os

CORES = len(os.sched_getaffinity(0))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_timing_options(parser: argparse.ArgumentParser, turns: int) -> None:
    add = parser.add_argument
    add("--threads", nargs="+", type=positive, default=[1, 2][:CORES], help="default: 1 2")
    add("--turns", type=positive, default=turns, help=f"turns for each engine (default: {turns})")


def parse_checking_threads(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = parser.parse_args()
    if max(arguments.threads) > CORES:
        # Opweave would use fewer threads than its peers.
        parser.error(f"--threads: this process may use only {CORES}")
    return arguments
