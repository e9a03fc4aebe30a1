"""How `verify` finds the cause of a wrong result."""

import numpy as np
import pytest

from harness.graph import Graph, constant, feed, given, weights


def verify(cli, graph, *options, **sizes):
    inputs = cli.save_inputs(graph.sample_inputs(**sizes))
    return cli.call("verify", cli.save_model(graph), "--inputs", inputs, *options)


def verdicts(text):
    """Whether each row of the table is ok, by its nodes."""
    rows = [line for line in text.splitlines() if line.split()[:1] and line.split()[0].isdigit()]
    return [(row[row.index("'") :], " ok " in row) for row in rows]


def cancelling_chain():
    """Three exact products, of which the second loses all its digits in float32."""
    graph = Graph()
    row = graph.op(
        "MatMul", given([[1 + 2**-13, -(1 + 2**-14)]]), constant(np.eye(2)), name="before"
    )
    residue = graph.op("MatMul", row, constant([[1 - 2**-13], [1 - 2**-14]]), name="residue")
    return graph, graph.op("MatMul", residue, constant([[2, 4]]), name="after")


def test_first_kernel_that_differs_is_named(cli):
    graph, result = cancelling_chain()
    outcome = verify(cli, graph.returning(result))

    assert outcome.returncode == 1
    (blame,) = [line for line in outcome.stdout.splitlines() if "first kernel" in line]
    assert [name in blame for name in ["before", "residue", "after"]] == [False, True, False]


def test_table_does_not_blame_a_kernel_for_its_inputs(cli):
    graph, result = cancelling_chain()
    outcome = verify(cli, graph.returning(result), "--kernels")
    assert verdicts(outcome.stdout) == [("'before'", True), ("'residue'", False), ("'after'", True)]


def test_kernel_that_differs_harmlessly_fails_only_on_request(cli):
    graph, result = cancelling_chain()
    graph.returning(graph.op("Add", result, given([[1, 1]])))
    assert verify(cli, graph).returncode == 0
    outcome = verify(cli, graph, "--kernels")
    assert outcome.returncode == 1
    assert "1 of 3 kernels" in outcome.stderr


def test_rounding_that_the_model_amplifies_is_told_apart(cli):
    # The sum is off by a rounding error, and the second kernel exactly subtracts all but that.
    graph = Graph()
    ones = given([[1], [1], [1]])
    terms = given([[1, 2**-24, 2**-24], [1, 0, 0]])
    total = graph.op("MatMul", terms, ones, name="total")
    graph.returning(graph.op("MatMul", given([[1, -1]]), total, name="gap"))
    outcome = verify(cli, graph)

    assert outcome.returncode == 1
    assert "rounding errors add up" in outcome.stdout


def test_rewrite_that_changes_the_result_is_told_apart(cli):
    # Scaled in float32 as the factor folds into them, the two weights round differently.
    graph = Graph()
    close = constant([[1 + 2**-23], [1]])
    gap = graph.op("MatMul", given([[1, -1]]), close, name="gap")
    graph.returning(graph.op("Mul", gap, 1.4))
    outcome = verify(cli, graph)

    assert outcome.returncode == 1
    assert "--disable" in outcome.stdout


@pytest.mark.parametrize("batch", [0, 3])
def test_every_kernel_of_a_sound_model_agrees(cli, batch):
    # Packed weights, layouts with tails, a concat and a reshape that needs no kernel.
    graph = Graph()
    x = graph.op("Conv", feed("batch", 11, 9, 9), weights(19, 11, 3, 3), pads=[1] * 4)
    y = graph.op("Relu", graph.op("Conv", x, weights(19, 1, 3, 3), group=19, pads=[1] * 4))
    x = graph.op("Conv", graph.op("Concat", x, y, axis=1), weights(13, 38, 1, 1))
    graph.returning(graph.op("Softmax", graph.op("Flatten", x)))

    outcome = verify(cli, graph, "--kernels", batch=batch)

    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    table = verdicts(outcome.stdout)
    assert [is_ok for _, is_ok in table] == [True] * cli.kernel_count("model.onnx")
