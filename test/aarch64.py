"""Runs artifacts for AArch64 under qemu-user, with the runtime cross-built as the manual says."""

import functools

import piped
from harness.paths import ROOT
from native_builds import build_program

OPTIONS = ["--triple", "aarch64-linux-gnu"]
# The oldest kind of core, so that an instruction from any extension faults.
OLDEST_CORE = "cortex-a53"
ELF_MACHINE = slice(18, 20), (183).to_bytes(2, "little")


def is_chosen_by(options):
    return set(OPTIONS) <= set(map(str, options))


def is_artifact(path):
    field, expected = ELF_MACHINE
    with path.open("rb") as file:
        header = file.read(field.stop)
    return header.startswith(b"\x7fELF") and header[field] == expected


@functools.cache
def runner():
    toolchain = f"--toolchain={ROOT / 'cmake' / 'aarch64-linux-gnu.cmake'}"
    return build_program("aarch64", toolchain, "-DRUNTIME=opweave_runtime")


def emulator(core=OLDEST_CORE):
    return ["qemu-aarch64", "-cpu", core, "-L", "/usr/aarch64-linux-gnu"]


def call(artifact, inputs):
    return piped.call([*emulator(), runner(), artifact], inputs)


def run(artifact, inputs, core=OLDEST_CORE):
    return piped.run([*emulator(core), runner(), artifact], inputs)
