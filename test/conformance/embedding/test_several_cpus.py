"""One artifact for several CPUs. An emulator stands in for the older ones."""

import re
import subprocess

import numpy as np
import pytest

from environment import IS_X86
from harness.accuracy import violations
from harness.graph import Graph, feed, weights
from harness.paths import ROOT, RUNTIME_LIBRARY
from native_builds import CC, needed_by, succeed

pytestmark = pytest.mark.skipif(not IS_X86, reason="only x86-64 artifacts need extensions")

# Prints the CPU of the chosen variant, and then the outputs for an input of ones.
PROBE = """
#include <opweave/runtime.h>
#include <stdio.h>
int main(int argc, char **argv) {
  static float ones[64];
  for (int i = 0; i < 64; ++i)
    ones[i] = 1;
  opweave_model *model;
  opweave_context *context;
  opweave_plan plan;
  opweave_kernel_profile kernels[8];
  opweave_tensor input = {OPWEAVE_FLOAT32, 2, (int64_t[]){1, 64}, ones}, output;
  if (opweave_model_load(argv[1], &model) || opweave_model_plan(model, &input, 1, &plan, kernels) ||
      opweave_context_create(model, 1, &context) || opweave_run(context, &input, 1, &output, 1))
    return puts(opweave_last_error()), 1;
  puts(plan.cpu);
  for (int i = 0; i < output.shape[1]; ++i)
    printf("%.9g\\n", ((const float *)output.data)[i]);
}
"""


@pytest.fixture
def probe(tmp_path):
    (tmp_path / "probe.c").write_text(PROBE)
    flags = [f"-I{ROOT / 'include'}", RUNTIME_LIBRARY, f"-Wl,-rpath,{RUNTIME_LIBRARY.parent}"]
    succeed(CC, "probe.c", *flags, "-o", "probe", cwd=tmp_path)

    def lines_on(cpu, artifact):
        command = ["qemu-x86_64", "-cpu", cpu, tmp_path / "probe", artifact]
        return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()

    return lines_on


def test_the_best_variant_is_chosen_at_load(cli, probe):
    graph = Graph()
    model = cli.save_model(graph.returning(graph.op("MatMul", feed(1, 64), weights(64, 70))))
    [name], inputs = graph.model().graph.output, {"x0": np.ones((1, 64), "float32")}
    expected = cli.run(model, inputs, "--interpret")
    artifact = cli.compile(model, "--cpu", "x86-64-v2,x86-64-v4,x86-64-v3")

    assert violations(cli.run(artifact, inputs), expected) == []
    for cpu, variant in {"Nehalem": "x86-64-v2", "Haswell": "x86-64-v3"}.items():
        chosen, *values = probe(cpu, artifact)
        assert chosen == variant
        assert violations({name.name: np.array([values], "float32")}, expected) == []
    assert re.search(
        "built for x86-64-v2, and this CPU lacks .*sse4", probe("core2duo", artifact)[0]
    )


def test_variants_share_equal_weights(cli):
    graph = Graph()
    table, indices = weights(1000, 256), feed(5, dtype="int64", low=0, high=1000)
    model = cli.save_model(graph.returning(graph.op("Gather", table, indices)))
    artifact = cli.compile(model, "--cpu", "x86-64,x86-64-v3,x86-64-v4")
    assert artifact.stat().st_size < 1.1 * model.stat().st_size
    inputs = graph.sample_inputs()
    assert violations(cli.run(artifact, inputs), cli.run(model, inputs, "--interpret")) == []


def test_a_variant_that_could_never_be_chosen_is_left_out(cli, model):
    alone = cli.compile(model, "--cpu", "haswell").read_bytes()
    assert cli.compile(model, "--cpu", "haswell,skylake").read_bytes() == alone


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compile", "-o", "a.so", "--cpu", "haswell,neoverse-n1"], "different architectures"),
        (["compile", "-o", "a.so", "--cpu", "haswell,"], "'' is not a known CPU"),
        (["compile", "--emit", "asm", "--cpu", "haswell,x86-64"], "the code for one CPU"),
        (["verify", "--cpu", "haswell,x86-64"], "only `compile` takes several CPUs"),
    ],
)
def test_refusals(cli, model, arguments, message):
    assert message in cli.fail(*arguments, model)


@pytest.mark.parametrize(("to", "extra"), [(6, []), (10, ["libgcc_s.so.1"])], ids=["int", "half"])
def test_only_float16_in_software_needs_libgcc(cli, to, extra):
    graph = Graph()
    model = cli.save_model(graph.returning(graph.op("Cast", feed(9), to=to)))
    artifact, inputs = cli.compile(model, "--cpu", "x86-64"), graph.sample_inputs()
    assert needed_by(artifact) == ["libm.so.6", *extra]
    assert violations(cli.run(artifact, inputs), cli.run(model, inputs, "--interpret")) == []
