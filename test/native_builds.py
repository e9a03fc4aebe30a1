"""Runs the build tools, for tests of what users build themselves."""

import fcntl
import re
import shlex
import subprocess
from contextlib import contextmanager

from harness.paths import BUILD, ROOT

CC, CXX = "clang-22", "clang++-22"
PROGRAMS = ROOT / "test" / "programs"


def succeed(*command, **options):
    """Returns what the command printed."""
    words = list(map(str, command))
    result = subprocess.run(words, capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{shlex.join(words)}\n{result.stdout}{result.stderr}"
    return result.stdout


def needed_by(path):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", succeed("llvm-readelf-22", "--dynamic", path))


def build_project(source, folder, *options):
    compilers = [f"-DCMAKE_C_COMPILER={CC}", f"-DCMAKE_CXX_COMPILER={CXX}"]
    if not (folder / "build.ninja").exists():
        succeed("cmake", "-S", source, "-B", folder, "-G", "Ninja", *compilers, *options)
    succeed("cmake", "--build", folder)
    return folder


def build_program(name, *options):
    """Builds run_piped and a runtime for CPUs, in a folder that all test processes share."""
    with _locked(BUILD / "test" / f"{name}.lock"):
        return build_project(PROGRAMS, BUILD / "test" / name, *options) / "run_piped"


@contextmanager
def _locked(path):
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
