"""What tests may need from outside the repository, and marks that skip them without it."""

import os
import platform
from pathlib import Path

import pytest

from harness.paths import ROOT

SHARED = ROOT.parent / "shared"
IS_X86 = platform.machine() == "x86_64"
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())

needs_haswell = pytest.mark.skipif(
    not (IS_X86 and {"avx2", "fma"} <= CPU_FLAGS), reason="the host cannot run AVX2 code"
)
needs_x86_without_avx512 = pytest.mark.skipif(
    not IS_X86 or "avx512f" in CPU_FLAGS, reason="needs an x86 host that lacks AVX-512"
)
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="only one core")


def needs_shared(folder):
    return pytest.mark.skipif(not (SHARED / folder).is_dir(), reason=f"no ../shared/{folder}")


def needs_cpu_flag(flag):
    return pytest.mark.skipif(flag not in CPU_FLAGS, reason=f"the host lacks {flag}")
