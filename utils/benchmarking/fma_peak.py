"""The float32 multiply-add rate that this CPU can reach."""

import platform
import subprocess
from collections.abc import Iterable
from pathlib import Path

SOURCE = Path(__file__).with_suffix(".cpp")


def measure_peak_gflops(thread_counts: Iterable[int], scratch: Path) -> dict[int, float]:
    program = scratch / "fma_peak"
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    flags = ["-std=c++20", "-O2", native, "-ffp-contract=fast", "-pthread"]
    subprocess.run(["clang++-22", *flags, SOURCE, "-o", program], check=True)
    return {n: float(subprocess.check_output([program, str(n)])) for n in thread_counts}
