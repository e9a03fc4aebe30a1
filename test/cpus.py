"""Runs a model on each kind of CPU that has its own instructions for narrow products."""

import pytest

import aarch64
from environment import needs_cpu_flag

# The options, and the core that emulates the CPU.
EMULATED = {
    "neon": (aarch64.OPTIONS, aarch64.OLDEST_CORE),
    "neoverse-v1": (["--cpu", "neoverse-v1"], "max"),
}
CPUS = [
    "native",
    pytest.param("x86-64", marks=needs_cpu_flag("sse2")),
    pytest.param("haswell", marks=needs_cpu_flag("avx2")),
    pytest.param("alderlake", marks=needs_cpu_flag("avx_vnni")),
    *EMULATED,
]


def runner_on(cpu, cli, model, *options):
    """Compiles once. Returns a function from inputs to outputs."""
    chosen, core = EMULATED.get(cpu, (["--cpu", cpu], None))
    artifact = cli.compile(model, *chosen, *options)
    return lambda inputs: aarch64.run(artifact, inputs, core) if core else cli.run(artifact, inputs)
