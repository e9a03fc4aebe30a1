"""DequantizePacked on random bytes, against ONNX's reference evaluator."""

import numpy as np
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from harness.graph import Graph, feed

# The elements and the bytes of a block.
FORMATS = {
    **{"q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22), "q5_1": (32, 24), "q8_0": (32, 34)},
    **{"q8_1": (32, 36), "iq4_nl": (32, 18), "mxfp4": (32, 17), "nvfp4": (64, 36)},
    **{"q1_0": (128, 18), "q2_0": (64, 18), "q2_k": (256, 84), "q3_k": (256, 110)},
    **{"q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210), "q8_k": (256, 292)},
    **{"iq4_xs": (256, 136), "tq1_0": (256, 54), "tq2_0": (256, 66)},
}
BLOCKS = 50


def graph_of(formats):
    graph = Graph(29)
    for name, (elements, size) in formats.items():
        payload = feed(BLOCKS * size, dtype="uint8", high=256)
        attributes = {"shape": [BLOCKS, elements], "output_dtype": TensorProto.FLOAT}
        graph.op("DequantizePacked", payload, name=name, format=f"gguf:{name}", **attributes)
    return graph.returning(*formats)


def test_every_format(cli, mode):
    graph = graph_of(FORMATS)
    outputs = cli.run(cli.save_model(graph), graph.sample_inputs(), *mode)
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(graph.model()).run(None, graph.sample_inputs())
    for name, wanted in zip(FORMATS, expected, strict=True):
        np.testing.assert_allclose(outputs[name], wanted, rtol=1e-6, atol=1e-35, err_msg=name)


def test_a_format_with_a_code_book_is_refused_by_name(cli):
    model = cli.save_model(graph_of({"iq2_xs": (256, 74)}))
    assert "the format 'iq2_xs' is not supported" in cli.fail("check", model)
