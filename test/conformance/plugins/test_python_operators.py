"""Operators in Python, and the shapes of native operators' outputs."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import opweave
from harness.graph import Graph, feed


class Doubling(opweave.Operator):
    name = "py.Op"

    def forward(self, x):
        return x * 2


def operator(**members):
    return type("Custom", (Doubling,), members)()


def compile_chain(op, shape=("n",), **options):
    """y = -op(x + x), so that kernels run on both sides of it."""
    nodes = [
        {"op": "onnx.Add", "inputs": ["x", "x"], "outputs": ["a"]},
        {"op": "py.Op", "name": "mine", "inputs": ["a"], "outputs": ["b"]},
        {"op": "onnx.Neg", "inputs": ["b"], "outputs": ["y"]},
    ]
    inputs = [{"name": "x", "type": "float32", "shape": shape}]
    graph = {"opweave_graph": 1, "inputs": inputs, "nodes": nodes, "outputs": ["y"]}
    return opweave.compile(json.dumps(graph).encode(), operators=[op], **options)


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def test_threads_and_copies_of_a_model():
    model = copy.deepcopy(compile_chain(Doubling()))
    with ThreadPoolExecutor(4) as pool:
        for size, outputs in enumerate(pool.map(model.run, ({"x": ramp(n)} for n in range(50)))):
            np.testing.assert_array_equal(outputs["y"], -4 * ramp(size))


def test_an_operator_may_keep_its_arrays_and_run_a_model():
    inner, kept = compile_chain(Doubling(), shape=[]), []

    def forward(_, x):
        kept.append(x)
        return inner.run({"x": x})["y"]

    model = compile_chain(operator(forward=forward), shape=[])
    assert [model.run({"x": x})["y"] for x in (1, 2)] == [8, 16]
    assert kept == [2, 4]


def test_sizes_are_followed_where_they_can_be_and_measured_elsewhere():
    op = operator(
        infer_shape=lambda _, shape: (shape[1], 1, (shape[0] + 1) // 2),
        forward=lambda _, x: x[::2].T[:, None],
    )
    model = compile_chain(op, shape=["n", "m"])
    assert model.outputs[0].shape[:2] == ("m", 1)
    for x in (ramp(5, 2), ramp(8, 3), ramp(0, 3)):
        np.testing.assert_array_equal(model.run({"x": x})["y"], -2 * x[::2].T[:, None])


def test_an_operator_that_refuses_some_sizes():
    def infer_shape(_, shape):
        if shape[0] % 2:
            raise ValueError("the length must be even")
        return shape

    model = compile_chain(operator(infer_shape=infer_shape))
    assert model.run({"x": [1, 2]})["y"].tolist() == [-4, -8]
    with pytest.raises(opweave.OperatorError, match=r"infer_shape failed: .*must be even"):
        model.run({"x": [1]})
    with pytest.raises(opweave.CompileError, match="must be even") as caught:
        compile_chain(operator(infer_shape=infer_shape), shape=[3])
    assert isinstance(caught.value.__cause__, ValueError)


def test_a_wrong_guess_is_an_error():
    op = operator(infer_shape=lambda _, s: [min(s[0], 5000)], forward=lambda _, x: x[:5000])
    with pytest.raises(opweave.OperatorError, match=r"\[6000\], and infer_shape wants \[5000\]"):
        compile_chain(op).run({"x": ramp(6000)})
    assert compile_chain(op, dims={"n": 6000}).run({"x": ramp(6000)})["y"].shape == (5000,)


def test_gradients():
    op = operator(forward=lambda _, x: np.exp(x), backward=lambda _, x, y, gradient: y * gradient)
    outputs = compile_chain(op, gradients=["x"]).run({"x": [0, 1], "y.grad": [1, 3]})
    np.testing.assert_allclose(outputs["x.grad"], [-2, -6 * np.e**2], rtol=1e-6)
    with pytest.raises(opweave.CompileError, match=r"mine.*py\.Op has no backward"):
        compile_chain(Doubling(), gradients=["x"])


def test_inside_a_loop():
    body = onnx.parser.parse_graph("""
        body (int64 turn, bool go, float[2] a) => (bool again, float[2] b) {
            again = Identity(go)
            b = py.Op(a)
        }""")
    graph = Graph()
    x, turns = graph.add(feed(2), name="x"), graph.add(feed(dtype="int64"), name="turns")
    graph.returning(graph.op("Loop", turns, None, x, body=body, name="y"))
    model = opweave.compile(graph.model(onnx.helper.make_opsetid("py", 1)), operators=[Doubling()])
    assert [model.run({"x": [1, 3], "turns": n})["y"].tolist() for n in (0, 3)] == [[1, 3], [8, 24]]


def test_faults_in_a_run():
    behaviours = [lambda x: 1 // 0, lambda x: x[1:], lambda x: None, lambda x: x]
    model = compile_chain(operator(forward=lambda _, x: behaviours.pop(0)(x)))
    for cause in (ZeroDivisionError, ValueError, TypeError):
        with pytest.raises(opweave.OperatorError, match=r"mine.*py\.Op: forward failed") as caught:
            model.run({"x": [1, 2]})
        assert type(caught.value.__cause__) is cause
    assert model.run({"x": [1, 2]})["y"].tolist() == [-2, -4]


def test_an_interrupt_stays_an_interrupt():
    def forward(_, x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compile_chain(operator(forward=forward)).run({"x": [1]})


def test_another_operator_of_the_same_name(tmp_path):
    compile_chain(Doubling()).save(tmp_path / "model.so")
    model = opweave.load(tmp_path / "model.so", operators=[operator(arguments=["a", "b"])])
    with pytest.raises(opweave.OperatorError, match="other inputs, outputs or flags"):
        model.run({"x": [1]})


def test_faulty_declarations():
    for members, message in [
        ({"name": "Op"}, "DIALECT.NAME"),
        ({"name": "onnx.Relu"}, "that name is taken"),
        ({"name": "weave.Op"}, "is taken"),
        ({"outputs": []}, "needs a result"),
        ({"infer_shape": lambda _, shape: [-1]}, "out of range"),
        ({"infer_shape": lambda _, shape: [1] * (shape[0] % 2)}, "rank of an output depends"),
    ]:
        with pytest.raises(opweave.CompileError, match=message):
            compile_chain(operator(**members))
    with pytest.raises(TypeError, match="an instance of"):
        compile_chain(Doubling)
