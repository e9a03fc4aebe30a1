"""The commands and their options."""

import json

import pytest

from harness.accuracy import violations
from harness.graph import Graph, feed, given

COMMANDS = ["compile", "run", "bench", "verify", "inspect", "report", "check"]

# Text that shows that the output is of that stage.
STAGE_MARKS = {
    "front": "onnx.MatMul",
    "weave": "weave.matmul",
    "fused": "weave.fusion",
    "kernels": "vector",
    "llvm": "define ",
    "asm": ".text",
}


def test_help_lists_the_commands(cli):
    text = cli.succeed("--help")
    assert [command for command in [*COMMANDS, "ops"] if command not in text] == []


@pytest.mark.parametrize("command", [*COMMANDS, "ops", "ops list", "ops show", "ops import"])
def test_help_has_an_example(cli, command):
    _, _, examples = cli.succeed(*command.split(), "--help").lower().partition("example")
    assert f"opweave {command} " in examples


@pytest.mark.parametrize("command", COMMANDS)
def test_missing_model_is_named(cli, command):
    options = ["-o", "written"] if command in ("compile", "report") else []
    assert "absent.onnx" in cli.fail(command, "absent.onnx", *options)


@pytest.mark.parametrize(
    ("option", "value", "mention"),
    [
        ("--frobnicate", "1", "--frobnicate"),
        ("--emit", "poetry", "poetry"),
        ("--target", "abacus", "abacus"),
        ("--cpu", "abacus", "abacus"),
        ("--definitions", "absent.json", "absent.json"),
        ("--gradients", "ofset", "did you mean 'offset'"),
        ("--dim", "rows=2", "rows"),
        ("--dim", "batch=many", "many"),
        ("--shape", "pixels=2x19", "pixels"),
        ("--shape", "features=2x20", "features"),
        ("--shape", "features=2", "features"),
    ],
)
def test_bad_option_is_named(cli, model, option, value, mention):
    assert mention in cli.fail("compile", model, "-o", "model.so", option, value)
    assert not (cli.folder / "model.so").exists()


def test_unwritable_output_is_named(cli, model):
    assert "absent" in cli.fail("compile", model, "-o", "absent/model.so")


@pytest.mark.parametrize(("stage", "mark"), STAGE_MARKS.items())
def test_emit_prints_the_stage(cli, model, stage, mark):
    assert mark in cli.succeed("compile", model, "--emit", stage)


@pytest.mark.parametrize(("stage", "mark"), STAGE_MARKS.items())
def test_emit_writes_the_stage_to_a_file(cli, model, stage, mark):
    assert mark not in cli.succeed("compile", model, "--emit", stage, "-o", "stage.txt")
    assert mark in (cli.folder / "stage.txt").read_text()


@pytest.mark.parametrize("option", [("--shape", "features=5x19"), ("--dim", "batch=5")])
def test_option_fixes_a_dynamic_size(cli, dense_layer, model, inputs, expected, option):
    artifact = cli.compile(model, "--target", "cpu", *option)
    assert violations(cli.run(artifact, inputs), expected) == []
    other_batch = cli.save_inputs(dense_layer.sample_inputs(batch=4))
    assert "features" in cli.fail("run", artifact, "--inputs", other_batch)


def test_run_summarizes_outputs_when_it_writes_none(cli, model, inputs):
    summary = cli.succeed("run", model, "--inputs", cli.save_inputs(inputs))
    assert [word for word in ["scores", "23", "best"] if word not in summary] == []


@pytest.mark.parametrize("subject", ["model", "artifact"])
def test_bench_makes_its_own_inputs(cli, request, subject):
    report = json.loads(cli.succeed("bench", request.getfixturevalue(subject), "--json"))
    assert report["median_ms"] > 0


def test_bench_profile_traces_kernels_to_nodes(cli, model, inputs):
    options = ["--inputs", cli.save_inputs(inputs), "--threads", 1, "--profile"]
    report = cli.succeed("bench", model, *options)
    assert [word for word in ["projection", "GFLOP/s", "GB/s"] if word not in report] == []


@pytest.mark.parametrize("has_inputs", [False, True])
def test_verify_prints_a_line_for_each_output(cli, model, inputs, has_inputs):
    options = ["--inputs", cli.save_inputs(inputs)] if has_inputs else []
    lines = cli.succeed("verify", model, *options).splitlines()
    assert [sum(name in line for line in lines) for name in ["scores", "best"]] == [1, 1]


def test_verify_fails_when_the_contract_is_broken(cli):
    # The two products differ by less than float32 resolves. Only a float64 sum keeps the
    # difference: with or without fused multiply-adds, float32 rounds the first product away.
    graph = Graph()
    row, column = given([[1 + 2**-13, -(1 + 2**-14)]]), given([[1 - 2**-13], [1 - 2**-14]])
    graph.returning(graph.op("MatMul", row, column, name="residue"))
    inputs = cli.save_inputs(graph.sample_inputs())

    result = cli.call("verify", cli.save_model(graph), "--inputs", inputs)

    assert result.returncode == 1
    assert "residue" in result.stdout


def test_check_lists_inputs_and_outputs(cli, model):
    text = cli.succeed("check", model)
    names = ["features", "batch", "offset", "scores", "best"]
    assert [name for name in names if name not in text] == []


def test_check_lists_every_unsupported_node(cli):
    graph = Graph(20)
    x = graph.op("ImageDecoder", feed(48, dtype="uint8"), name="picture")
    x = graph.op("StringNormalizer", graph.op("Identity", x), name="first_text")
    graph.returning(graph.op("StringNormalizer", x, name="second_text"))

    result = cli.call("check", cli.save_model(graph))

    assert result.returncode == 1
    words = ["ImageDecoder", "picture", "StringNormalizer", "first_text", "second_text"]
    assert [word for word in words if word not in result.stdout + result.stderr] == []
