"""What `inspect` says about a model or an artifact."""

from itertools import pairwise

import pytest

from environment import needs_haswell
from harness.graph import Graph, feed, weights
from harness.runtime import Context, Model

FLOAT_BYTES = 4


def kernel_of(facts, node):
    return next(kernel for kernel in facts["kernels"] if f"'{node}'" in kernel["nodes"])


@pytest.mark.parametrize("subject", ["model", "artifact"])
def test_text_has_ports_sizes_and_kernels(cli, request, subject):
    text = cli.succeed("inspect", request.getfixturevalue(subject))
    words = ["features  float32[batch, 19]", "best  int64[batch]", "batch = 1 (default)"]
    words += ["matmul", "MatMul 'projection'", "Workspace:", "Weights:", "Estimate:"]
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize("subject", ["model", "artifact"])
@pytest.mark.parametrize("option", [("--dim", "batch=7"), ("--shape", "features=7x19")])
def test_options_set_the_sizes(cli, request, subject, option):
    facts = cli.inspect(request.getfixturevalue(subject), *option)
    assert facts["default_sizes"] == []
    assert [port["shape"] for port in facts["outputs"]] == [[7, 23], [7]]
    assert kernel_of(facts, "projection")["flops"] == 2 * 7 * 19 * 23


def test_model_and_artifact_agree(cli, model, artifact):
    of_model, of_artifact = cli.inspect(model), cli.inspect(artifact)
    keys = ["cpu", "sizes", "default_sizes", "workspace_bytes", "weight_bytes", "flops", "bytes"]
    assert {key: of_model[key] for key in keys} == {key: of_artifact[key] for key in keys}
    assert of_model["weight_bytes"] >= 19 * 23 * FLOAT_BYTES
    for key in ["inputs", "outputs", "kernels"]:
        for full, part in zip(of_model[key], of_artifact[key], strict=True):
            assert part.items() <= full.items()


def test_kernels_are_those_of_a_run(cli, artifact, inputs):
    with Model(artifact) as loaded, Context(loaded) as context:
        ran = [(k.name.decode(), k.flops, k.bytes) for k in context.profile(inputs)]
    kernels = cli.inspect(artifact, "--dim", "batch=5")["kernels"]
    assert [(f"{k['symbol']}: {k['schedule']}", k["flops"], k["bytes"]) for k in kernels] == ran


def test_estimate_is_the_roofline(cli, model):
    facts = cli.inspect(model, "--dim", "batch=1000")
    roof = facts["roofline"]
    nanoseconds = [
        max(kernel["flops"] / roof["gflops"], kernel["bytes"] / roof["gbytes_per_second"])
        for kernel in facts["kernels"]
    ]
    assert facts["estimated_ms"] == pytest.approx(sum(nanoseconds) / 1e6)


def test_model_for_another_architecture_has_its_own_roof(cli, model):
    peaks = [
        cli.inspect(model, "--cpu", cpu)["roofline"]["gflops"]
        for cpu in ["x86-64", "neoverse-n1", "skylake-avx512"]
    ]
    assert peaks[0] < peaks[1] < peaks[2]


def test_kernel_that_only_moves_data_is_marked(cli):
    graph = Graph()
    turned = graph.op("Transpose", feed(5, 7), name="turned")
    graph.returning(turned, graph.op("Exp", feed(3), name="grown"))
    facts = cli.inspect(cli.save_model(graph))
    assert [kernel_of(facts, n)["only_moves_data"] for n in ["turned", "grown"]] == [True, False]


def test_live_bytes_follow_a_chain(cli):
    graph, widths = Graph(), [16, 48, 32, 64, 16]
    x = graph.add(feed(4, widths[0]))
    for rows, columns in pairwise(widths):
        x = graph.op("MatMul", x, feed(rows, columns))
    facts = cli.inspect(cli.save_model(graph.returning(x)))

    # The first kernel's input and the last one's result are not in the workspace.
    live = [4 * width * FLOAT_BYTES for width in [48, 48 + 32, 32 + 64, 64]]
    assert [kernel["live_bytes"] for kernel in facts["kernels"]] == live
    assert max(live) == facts["peak_live_bytes"] <= facts["workspace_bytes"]


def test_layouts_join_writers_and_readers(cli):
    graph = Graph()
    x = graph.op("Conv", feed(1, 16, 9, 9), weights(32, 16, 3, 3), name="first")
    graph.returning(graph.op("Conv", x, weights(16, 32, 3, 3), name="second"))
    facts = cli.inspect(cli.save_model(graph))

    (between,) = [t for k in facts["kernels"] for t in k["results"] if t["shape"][1] == 32]
    assert sorted(between["layout"].lower()[:4]) == list("abcd")
    assert between["space"] == "workspace"
    assert any(between in kernel["operands"] for kernel in facts["kernels"])
    assert [port["layout"] for port in facts["inputs"] + facts["outputs"]] == ["abcd", "abcd"]


def test_sizes_that_a_run_would_refuse_are_refused(cli):
    graph = Graph()
    graph.returning(graph.op("Conv", feed(1, 1, "width"), weights(1, 1, 100), name="wide"))
    model = cli.save_model(graph)
    for subject in [model, cli.compile(model)]:
        message = cli.fail("inspect", subject)
        assert "wide" in message
        assert "width = 64" in message


def test_artifact_takes_no_compile_options(cli, artifact):
    assert "--cpu" in cli.fail("inspect", artifact, "--cpu", "haswell")


def needing_an_unknown_extension(artifact):
    artifact.write_bytes(artifact.read_bytes().replace(b"bmi2\0", b"bmi9\0"))
    return artifact


@needs_haswell
def test_artifact_that_cannot_run_here_is_described(cli, model):
    artifact = cli.compile(model, "--cpu", "haswell", "--dim", "batch=2")
    facts = cli.inspect(artifact)
    assert cli.inspect(needing_an_unknown_extension(artifact)) == facts
    assert "bmi9" in cli.fail("bench", artifact)


@needs_haswell
def test_open_sizes_need_a_cpu_that_runs_the_artifact(cli, model):
    artifact = needing_an_unknown_extension(cli.compile(model, "--cpu", "haswell"))
    assert "open sizes" in cli.fail("inspect", artifact)


@pytest.mark.parametrize("target", ["vulkan", "cuda"])
def test_a_gpu_model_and_its_artifact_get_the_same_estimate(cli, model, target):
    of_model = cli.inspect(model, "--target", target)
    of_artifact = cli.inspect(cli.compile(model, "--target", target))
    assert of_model["target"] == of_artifact["target"] == target
    assert of_model["estimated_ms"] == of_artifact["estimated_ms"]
    assert f"on a typical {target} GPU" in cli.succeed("inspect", "model.so")
