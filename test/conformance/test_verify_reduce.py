"""How `verify --reduce` shrinks a model that fails."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import pytest

from harness.graph import Graph, Source, constant, feed, given, weights
from harness.paths import ROOT
from native_builds import CC, succeed
from opweave_cli import load_tensors


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    source = Path(__file__).parent / "plugins" / "faulty.c"
    library = tmp_path_factory.mktemp("plugin") / "libfaulty.so"
    succeed(CC, "-shared", "-fPIC", f"-I{ROOT / 'include'}", source, "-o", library)
    return library


def reduce(cli, inputs, *options):
    """Returns the message, and the reduced model's graph and inputs."""
    arguments = ["--inputs", cli.save_inputs(inputs), "--reduce", "small.onnx", *options]
    message = cli.fail("verify", "model.onnx", *arguments)
    small = onnx.load(cli.folder / "small.onnx", load_external_data=False)
    return message, small.graph, load_tensors(cli.folder / "small.npz")


def names(parts):
    return [part.name for part in parts]


def copies(cli, first):
    """Counts up from `first` through five copies, beside a branch that does no harm."""
    graph = Graph()
    x = start = graph.add(Source(("n",), np.dtype("float32"), values=np.float32([first, -50])))
    for step in range(5):
        x = graph.op("Copy", graph.op("Add", x, 1.0), name=f"copy{step}", domain="com.acme")
    graph.returning(graph.op("Tanh", start), graph.op("Mul", x, weights(2)))
    onnx.save(graph.model(onnx.helper.make_opsetid("com.acme", 1)), cli.folder / "model.onnx")
    return graph.sample_inputs()


def test_wrong_result(cli, plugin):
    message, graph, inputs = reduce(cli, copies(cli, 4), "--plugin", plugin)
    assert "small.onnx: its outputs differ" in message
    assert names(graph.node) == names(graph.output) == ["copy2"]
    assert [x.tolist() for x in inputs.values()] == [[7, -47]]
    assert graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2
    again = cli.fail("verify", "small.onnx", "--inputs", "small.npz", "--plugin", plugin)
    assert "1 of 1 outputs differ" in again


def test_crash(cli, plugin):
    message, graph, inputs = reduce(cli, copies(cli, 9), "--plugin", plugin)
    assert "it crashes: Aborted" in message
    assert names(graph.node) == ["copy3"]
    assert [x.tolist() for x in inputs.values()] == [[13, -46]]


def test_read_past_the_end_of_an_input(cli, plugin):
    graph = Graph()
    graph.returning(graph.op("Neg", graph.op("Copy", given([99, 1]), name="c", domain="com.acme")))
    onnx.save(graph.model(onnx.helper.make_opsetid("com.acme", 1)), cli.folder / "model.onnx")
    message, small, _ = reduce(cli, graph.sample_inputs(), "--plugin", plugin)
    assert "it crashes: Segmentation fault" in message
    assert names(small.node) == ["c"]


def test_fault_of_two_nodes_keeps_both_and_their_external_weights(cli):
    # Scaled in float32 as the factor folds into them, the two weights round differently.
    graph = Graph()
    row = graph.op("Neg", given([[-1, 1]]))
    gap = graph.op("MatMul", row, constant([[1 + 2**-23], [1]]), name="gap")
    graph.returning(graph.op("Abs", graph.op("Mul", gap, 1.4, name="scaled")))
    path = cli.folder / "model.onnx"
    onnx.save(graph.model(), path, save_as_external_data=True, location="w", size_threshold=0)

    _, small, _ = reduce(cli, graph.sample_inputs())

    assert names(small.node) == ["gap", "scaled"]
    (cli.folder / "w").unlink()
    onnx.checker.check_model(cli.folder / "small.onnx", full_check=True)
    assert "outputs differ" in cli.fail("verify", "small.onnx", "--inputs", "small.npz")


def test_node_that_cannot_be_compiled(cli):
    graph = Graph(21)
    codes = graph.op("Transpose", constant([[1, -8, 7]], ml_dtypes.int4))
    mystery = graph.op("Mystery", graph.op("Relu", feed("n", 3)), codes, name="odd", domain="org.x")
    graph.returning(graph.op("Neg", mystery))
    onnx.save(graph.model(onnx.helper.make_opsetid("org.x", 1)), cli.folder / "model.onnx")

    message, small, inputs = reduce(cli, graph.sample_inputs(n=2), "--dim", "n=2")

    assert "Mystery 'odd': operators of the domain 'org.x' are not supported" in message
    assert names(small.node) == ["odd"]
    assert onnx.numpy_helper.to_array(small.initializer[0]).tolist() == [[1], [-8], [7]]
    assert [x.shape for x in inputs.values()] == [(2, 3)]


BRANCH = """
<ir_version: 9, opset_import: ["": 19]>
g (float[n] x, int64[1] i, bool c) => (float[1] y) {
  table = Relu(x)
  list = SequenceConstruct(table, x)
  zero = Constant<value = int64 {0}>()
  first = SequenceAt(list, zero)
  far = Add(i, i)
  found = If(c) <then_branch = a () => (float[1] r) { r = Gather(first, far) },
                 else_branch = b () => (float[1] s) { s = Gather(x, i) }>
  y = Neg(found)
}"""


def test_run_that_fails_in_a_branch(cli):
    onnx.save(onnx.parser.parse_model(BRANCH), cli.folder / "model.onnx")
    inputs = {"x": np.float32([-1, 2, 3]), "i": np.array([2]), "c": np.array(True)}
    message, small, inputs = reduce(cli, inputs)
    assert "out of range" in message
    assert [node.op_type for node in small.node] == ["If"]
    assert (inputs["first"].tolist(), inputs["far"].tolist()) == ([0, 2, 3], [4])


def test_open_size_stays_where_the_fault_needs_it(cli):
    graph = Graph()
    square = graph.op("Concat", *[graph.op("Relu", feed("n", 4))] * 2, axis=0)
    cli.save_model(graph.returning(graph.op("Det", square, name="det")))
    message, small, _ = reduce(cli, graph.sample_inputs(n=2))
    assert "Det 'det'" in message
    assert names(small.node) == ["det"]
    assert [size.dim_param != "" for size in small.input[0].type.tensor_type.shape.dim] == [1, 0]


def test_sound_model_writes_nothing(cli, model):
    assert "nothing to reduce" in cli.succeed("verify", model, "--reduce", "small.onnx")
    assert list(cli.folder.glob("small.*")) == []


def test_refusals(cli, model, inputs):
    def refusal(name, subject=model):
        return cli.fail("verify", subject, "--inputs", cli.save_inputs(inputs), "--reduce", name)

    assert "would replace the model" in refusal("model.onnx")
    assert "would replace the given ones" in refusal("inputs.onnx")
    assert "ends in .onnx" in refusal("small.npz")
    inputs["offset"] = inputs["offset"][:5]
    assert "input 'offset' is float32[5]" in refusal("small.onnx")
    graph = ROOT / "examples" / "static" / "head.json"
    assert "only an ONNX model" in cli.fail("verify", graph, "--reduce", "small.onnx")
