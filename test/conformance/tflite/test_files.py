"""What a TFLite file may hold besides operators, each way to give one, and bad files."""

import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import opweave
from conformance.tflite.builder import FLOAT, INT32, SAME, Subgraph, Type
from harness.accuracy import violations
from harness.litert import run_litert


@pytest.fixture
def layer(m):
    """Its tensors are the input, the weights, the bias and the output."""
    inputs = [m.input((2, 6), name="rows:0"), m.constant((5, 6)), m.constant((5,))]
    m.check("FULLY_CONNECTED", inputs, m.tensor(name="dense/out"), "FullyConnected")
    return m.table.tensors


def test_ports_have_the_tensors_names(cli, m, save, layer):
    m.output(3, m.op("NEG", [3], m.tensor(name="")))
    facts = cli.inspect(save())
    assert [port["name"] for port in facts["inputs"]] == ["rows:0"]
    assert [port["name"] for port in facts["outputs"]] == ["dense/out", "dense/out_1", "tensor_4"]


def test_it_gives_arm_nns_layers(cli, save, layer):
    assert "armnn.FullyConnected" in cli.succeed("compile", save(), "--emit", "front")


def test_verify_checks_it(cli, save, layer):
    assert "dense/out" in cli.succeed("verify", save())


def test_python_takes_a_path_or_bytes(m, save, layer):
    expected = run_litert(m.bytes(), m.feeds)
    for source in save(), m.bytes():
        assert violations(opweave.compile(source).run(m.feeds), expected) == []


def test_the_cache_sees_a_changed_weight(m, differences, layer):
    assert differences() == []
    m.file.buffers[1].data = m.file.buffers[1].data.reshape(-1, 4)[::-1].ravel()
    assert differences() == []


def test_open_sizes(cli, m, save):
    """Keras computes the shape of a transposed convolution's result from its input's."""
    x = m.input((1, 4, 4, 3), name="image", shapeSignature=[-1, -1, -1, 3])
    weights, steps = m.constant((3, 3, 3, 3)), {"padding": SAME, "strideH": 2, "strideW": 2}
    y = m.op("CONV_2D", [x, weights, m.constant((3,))], FLOAT, "Conv2D", **steps)
    shape = m.op(
        "MUL", [m.op("SHAPE", [y], INT32, "Shape", outType=2), m.ints([1, 2, 2, 1])], INT32, "Mul"
    )
    y = m.op("TRANSPOSE_CONV", [shape, weights, y], FLOAT, "TransposeConv", **steps)
    limits = [m.ints([0]), m.ints([1]), m.ints([1])]
    batch = m.op("STRIDED_SLICE", [shape, *limits], INT32, "StridedSlice", shrinkAxisMask=1)
    m.check("RESHAPE", [y, m.op("PACK", [batch, m.ints(-1)], INT32, "Pack", valuesCount=2)])
    artifact = cli.compile(save())
    for shape in (1, 4, 4, 3), (3, 7, 10, 3):
        inputs = {"image": m.draw(FLOAT, shape)}
        assert violations(cli.run(artifact, inputs), run_litert(m.bytes(), inputs)) == []
    assert cli.inspect(save(), "--dim", "batch=5")["inputs"][0]["shape"][0] == 5


def with_weights_after_the_flatbuffer(m, start):
    buffer = m.file.buffers[1]
    weights, buffer.data = buffer.data.tobytes(), None
    buffer.offset, buffer.size = start, len(weights)
    return m.bytes().ljust(start, b"\0") + weights


@pytest.mark.parametrize("start", [4096, 4097])
def test_weights_after_the_flatbuffer(cli, m, save, layer, start):
    expected = run_litert(m.bytes(), m.feeds)
    contents = with_weights_after_the_flatbuffer(m, start)
    assert violations(cli.run(save(contents), m.feeds), expected) == []
    assert "the file is truncated" in cli.fail("check", save(contents[:-1]))


def sparse_weights(m, block):
    """Rows of blocks of 1 by `block`, of which about half are stored."""
    blocks, is_stored = m.draw(FLOAT, (5, 8 // block, block)), m.rng.random((5, 8 // block)) < 0.5
    columns = schema.DimensionMetadataT(
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=schema.Int32VectorT([0, *np.cumsum(is_stored.sum(axis=1))]),
        arrayIndicesType=schema.SparseIndexVector.Uint8Vector,
        arrayIndices=schema.Uint8VectorT(list(np.nonzero(is_stored)[1])),
    )
    levels = [schema.DimensionMetadataT(denseSize=5), columns]
    levels += [schema.DimensionMetadataT(denseSize=block)] * (block > 1)
    sparsity = schema.SparsityParametersT(list(range(len(levels))), [1] * (block > 1), levels)
    return m.constant(blocks[is_stored], shape=[5, 8], sparsity=sparsity)


def test_sparse_weights(m, differences):
    for block in 1, 4:
        m.check("NEG", [m.op("DENSIFY", [sparse_weights(m, block)])])
    assert differences() == []


@pytest.mark.parametrize("fault", ["index", "segment", "order", "block"])
def test_bad_sparsity(cli, m, save, fault):
    m.check("DENSIFY", [sparse_weights(m, 4)])
    sparsity = m.table.tensors[0].sparsity
    changed = {
        "index": sparsity.dimMetadata[1].arrayIndices.values,
        "segment": sparsity.dimMetadata[1].arraySegments.values,
        "order": sparsity.traversalOrder,
        "block": sparsity.blockMap,
    }
    changed[fault][-1] = 99
    assert "its sparsity does not fit" in cli.fail("check", save())


def test_weights_in_blocks(cli, m, save):
    """LiteRT would round the input too, so NumPy is the reference."""
    weights, scales = m.draw(Type("int4"), (5, 64)), m.draw(Type("float16"), (5, 2))
    blocks = schema.BlockwiseQuantizationT(m.constant(scales, Type("float16")), -1, 32)
    details = schema.QuantizationParametersT(detailsType=2, details=blocks)
    inputs = [m.input((3, 64), name="x"), m.constant(weights, Type("int4"), quantization=details)]
    m.check("FULLY_CONNECTED", inputs, m.tensor(name="y"), "FullyConnected")
    expected = m.feeds["x"] @ (weights * np.repeat(np.float32(scales), 32, axis=1)).T
    assert violations(cli.run(save(), m.feeds), {"y": expected}) == []


@pytest.mark.parametrize("regular", [False, True])
def test_detection(m, differences, regular):
    """Most boxes are nearly one box, so the first candidates cannot fill the limit."""
    anchors = np.full((1500, 4), 0.5)
    anchors[::200, :2] = m.rng.uniform(-9, 9, (8, 2))
    scores = m.rng.random((1, 1500, 3))
    inputs = [m.input((1, 1500, 4)), m.input(scores), m.constant(anchors)]
    options = {"max_detections": 5, "max_classes_per_detection": 1, "detections_per_class": 3}
    options |= {"use_regular_nms": regular, "num_classes": 2, "nms_iou_threshold": 0.3}
    options |= {f"{axis}_scale": 50.0 for axis in "xyhw"} | {"nms_score_threshold": -np.inf}
    m.check("TFLite_Detection_PostProcess", inputs, [FLOAT] * 4, **options)
    assert differences() == []


def test_a_custom_operator_takes_its_options_as_attributes(cli, m, save):
    m.check("Scale", [m.input([1, -2], name="x")], m.tensor(name="y"), factor=3, unknown="text")
    assert "define it with --definitions" in cli.fail("check", save())
    scale = {"name": "Scale", "operands": ["x"], "results": ["y"], "formula": "x * factor"}
    scale["attributes"] = [{"name": "factor", "type": "float"}]
    definitions = {"format_version": 1, "dialect": "acme", "operators": [scale]}
    (cli.folder / "acme.json").write_text(json.dumps(definitions))
    assert cli.run(save(), m.feeds, "--definitions", "acme.json")["y"].tolist() == [3, -6]


def test_all_unsupported_operators_are_named(cli, m, save):
    x = m.input((2,))
    for name in "LSH_PROJECTION", "FlexErf", "STABLEHLO_CBRT":
        x = m.op(name, [x])
    m.check("ADD", [m.input((2,), Type("float32")), m.op("CAST", [x], Type("complex64"))])
    message = cli.fail("compile", save(), "-o", "model.so")
    for part in "LSH_PROJECTION", "SELECT_TF_OPS", "STABLEHLO_CBRT", "on complex numbers":
        assert part in message
    assert not (cli.folder / "model.so").exists()


@pytest.mark.parametrize(
    ("table", "field", "value", "message"),
    [
        ("file", "version", 2, "version 2 of TFLite's schema"),
        ("file", "subgraphs", [], "subgraph 0, and there are 0"),
        ("file", "operatorCodes", [], "operator code 0, and there are 0"),
        ("graph", "inputs", [9], "tensor 9, and there are 4"),
        ("graph", "inputs", [], "'rows:0' is read before anything writes it"),
        ("graph", "outputs", [-1], "tensor -1, and there are 4"),
        ("graph", "outputs", [], "the model has no outputs"),
        ("operator", "inputs", [0, 1, -2], "operator 0 of subgraph 0: it refers to tensor -2"),
        ("operator", "inputs", [0], "input 1 is missing"),
        ("operator", "inputs", [0, 2, 1], "must have rank 2"),
        ("operator", "outputs", [], "FULLY_CONNECTED"),
        ("options", "fusedActivationFunction", 77, "has the unknown value 77"),
        ("code", "builtinCode", 9999, "operator code 9999"),
        ("input", "type", 5, "the element type string is not supported"),
        ("input", "type", 99, "the element type 99 is not supported"),
        ("weights", "buffer", 7, "buffer 7, and there are 3"),
        ("weights", "shape", [5, 7], "it has 120 bytes, and float32[5, 7] needs 140"),
        ("weights", "shape", [-5, -6], "weight 't1'"),
        ("weights", "shape", [2**31 - 1] * 3, "weight 't1'"),
        ("weights", "externalBuffer", 1, "its elements are in another file"),
    ],
)
def test_bad_fields(cli, m, save, layer, table, field, value, message):
    operator = m.table.operators[0]
    tables = {"file": m.file, "graph": m.table, "input": layer[0], "weights": layer[1]}
    tables |= {"operator": operator, "options": operator.builtinOptions}
    setattr((tables | {"code": m.file.operatorCodes[0]})[table], field, value)
    assert message in cli.fail("check", save())


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Type("int8", np.nan), "a scale must be finite"),
        (Type("int8", 0.1, 300), "the offset 300 does not fit int8"),
        (Type("int8", [0.1, 0.2]), "has 2 scales along axis 0"),
        (Type("int8", [1, 2, 3, 4, 5], 0, 4), "axis 4 is out of range"),
    ],
)
def test_bad_quantization(cli, m, save, kind, message):
    usual = Type("int8", 0.1)
    m.check("FULLY_CONNECTED", [m.input((2, 6), usual), m.constant((5, 6), kind)], usual)
    assert message in cli.fail("check", save())


def test_a_subgraph_cannot_call_itself(cli, m, save):
    inner = Subgraph(m)
    for graph in m, inner:
        graphs = {"condSubgraphIndex": inner.index, "bodySubgraphIndex": inner.index}
        graph.check("WHILE", [graph.input((2,))], FLOAT, "While", **graphs)
    assert "subgraph 1 calls itself" in cli.fail("check", save())


def test_damaged_files(cli, m, save, layer):
    contents = m.bytes()
    assert "truncated or damaged" in cli.fail("check", save(contents[: len(contents) // 2]))
    assert "not a TFLite model" in cli.fail("check", save(contents[:4] + b"XXXX" + contents[8:]))
    assert "Git LFS pointer" in cli.fail("check", save(b"version https://git-lfs.github.com"))
    m.check("TFLite_Detection_PostProcess", [0, 0, 0], FLOAT, b"\xff\x7f\x24\x01")
    assert "its options are damaged" in cli.fail("check", save())
