"""The attention operators of com.microsoft, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper

from comparisons import DYNAMIC_SIZES, model_violations
from harness.accuracy import violations
from harness.graph import Graph, constant, feed, given, weights
from harness.reference import Reference


def graph_of(op_type, *operands, results=1, **attributes):
    graph, names = Graph(17), ["y", "keys", "values"][:results]
    graph.node(op_type, *operands, results=names, domain="com.microsoft", **attributes)
    return graph.returning(*names)


def save(cli, graph, name="model.onnx"):
    onnx.save(graph.model(helper.make_opsetid("com.microsoft", 1)), cli.folder / name)
    return cli.folder / name


def mask(*shape):
    return feed(*shape, dtype="int32", low=0.7, high=2)


def integers(*values):
    return given(values, "int32")


def attention(*rest, tokens=(2, 5), width=48, **attributes):
    operands = feed(*tokens, 12), weights(12, width, low=-0.4, high=0.4), weights(width)
    return graph_of("Attention", *operands, *rest, num_heads=2, **attributes)


def multi_head(*operands, **attributes):
    return graph_of("MultiHeadAttention", *operands, num_heads=2, **attributes)


def grouped(lengths, total, tokens, past, *rest, is_packed=False, **attributes):
    parts = [feed(len(lengths), tokens, 16 * heads) for heads in ([8] if is_packed else [4, 2, 2])]
    cache = feed(len(lengths), 2, past, 16) if past is not None else None
    sizes = integers(*(length - 1 for length in lengths)), constant(total, "int32")
    operands = *[*parts, None, None][:3], cache, cache, *sizes, *rest
    attributes |= {"num_heads": 4, "kv_num_heads": 2, "results": 3}
    return graph_of("GroupQueryAttention", *operands, **attributes)


Q, KV, PAST = feed(2, 5, 16), feed(2, 7, 16), feed(2, 2, 3, 8)
TABLES = weights(12, 8), weights(12, 8)
POSITIONS = feed(2, 5, dtype="int64", low=0, high=12)

GRAPHS = {
    "open-sizes": attention(mask("n", "m"), tokens=("n", "m")),
    "ends": attention(integers(3, 5), scale=0.2),
    "ends-and-starts": attention(integers(4, 5, 1, 2), mask_filter_value=-3.0),
    "square-mask-and-bias": attention(mask(2, 5, 5), None, feed(1, 2, 5, 5)),
    "narrow-values": attention(width=40, qkv_hidden_sizes=[16, 16, 8]),
    "past": attention(mask(2, 8), feed(2, 2, 2, 3, 8), unidirectional=1, results=2),
    "open-past": attention(None, feed(2, 2, 2, "k", 8), unidirectional=1, results=2),
    "cross": multi_head(Q, KV, feed(2, 7, 10), weights(42), mask(2, 7), feed(2, 1, 5, 7)),
    "cross-cached": multi_head(Q, PAST, PAST, weights(48)),
    "self-ends": multi_head(Q, Q, Q, None, integers(2, 5)),
    "self-past": multi_head(
        Q, Q, Q, weights(48), None, None, PAST, PAST, unidirectional=1, results=3
    ),
    "prompt": grouped([5, 5], 5, 5, None, softcap=2.0),
    "step": grouped([7, 4], 7, 1, 6, *TABLES, do_rotary=1),
    "step-in-buffer": grouped([7, 4], 7, 1, 10, local_window_size=3, is_packed=True),
    "chunk": grouped([7], 7, 3, 4, *TABLES, do_rotary=1, rotary_interleaved=1, scale=0.1),
    "chunk-bias": grouped([7], 7, 3, 4, None, None, None, feed(1, 4, 3, 7)),
    "rotary": graph_of("RotaryEmbedding", feed(2, 5, 32), POSITIONS, *TABLES),
    "rotary-part": graph_of(
        "RotaryEmbedding",
        *(feed(2, 3, 5, 20), given([4], "int64"), *TABLES),
        interleaved=1,
        num_heads=3,
        rotary_embedding_dim=16,
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_matches_onnx_runtime(cli, name, mode):
    graph = GRAPHS[name]
    inputs = [graph.sample_inputs(**sizes) for sizes in DYNAMIC_SIZES[: 1 + graph.is_dynamic]]
    assert model_violations(cli, save(cli, graph), inputs, *mode) == []


@pytest.mark.parametrize("first", [0, 1])
def test_packed_inputs_are_as_separate_ones(cli, first):
    """ONNX Runtime takes them only on a GPU."""
    separate = multi_head(Q, Q, Q)
    parts = list(separate.sample_inputs().values())
    packed = np.stack([x.reshape(2, 5, 2, 8) for x in parts[first:]], axis=3)
    graph = multi_head(*map(given, [*parts[:first], packed]))
    expected = Reference(save(cli, separate, "separate.onnx")).run(separate.sample_inputs())
    assert violations(cli.run(save(cli, graph), graph.sample_inputs()), expected) == []


def test_it_takes_the_attention_kernel(cli):
    plan = cli.inspect(save(cli, multi_head(Q, KV, KV, None, mask(2, 7))))
    assert sum(kernel["schedule"].startswith("attention") for kernel in plan["kernels"]) == 1


def test_a_shared_buffer_is_refused_by_name(cli):
    model = save(cli, attention(past_present_share_buffer=1))
    assert "'past_present_share_buffer' is not supported" in cli.fail("check", model)
