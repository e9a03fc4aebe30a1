"""Compiles a model, and measures the time and the memory that it takes."""

import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from harness.paths import OPWEAVE


@dataclass(frozen=True)
class CompileCost:
    seconds: float
    peak_rss_mb: float
    cpu_seconds: float


def compile_model(model: Path, artifact: Path, *options: str) -> CompileCost:
    # Linux counts a parent's peak memory toward its child's, so a small process goes in between.
    command = [sys.executable, "-m", __name__, str(OPWEAVE), "compile", str(model)]
    report = subprocess.check_output([*command, "-o", str(artifact), *options], text=True)
    return CompileCost(*map(float, report.split()))


def main() -> None:
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(seconds, usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime)
    sys.exit(status)


if __name__ == "__main__":
    main()
