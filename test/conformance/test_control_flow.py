"""Branches, loops and sequences, against ONNX Runtime. One artifact serves all inputs of a case."""

import numpy as np
import onnx
import onnx.parser
import pytest

from comparisons import model_violations

RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.uniform(-2, 2, shape).astype("float32")


def save(cli, text, opset=18):
    path = cli.folder / "model.onnx"
    header = f'<ir_version: 9, opset_import: ["": {opset}, "local": 1]>\n'
    onnx.save(onnx.parser.parse_model(header + text), path)
    return path


def with_each(name, values, **others):
    return [{name: np.asarray(value), **others} for value in values]


IF_ON_DATA = """
g (float[n, 5] x, bool c) => (float[?, ?] y, float[n, 5] z) {
  shared = Tanh(x)
  y = If(c) <
    then_branch = t () => (float[?, ?] a) <float[5, 3] w = {1,2,3,4,5,6,7,8,9,0,1,2,3,4,5}> {
      a = MatMul(shared, w)
    },
    else_branch = e () => (float[?, ?] b) { b = Concat<axis = 0>(shared, x) }>
  z = Add(shared, x)
}"""

NESTED_IFS_ON_SIZES = """
g (float[n, m] x) => (float[n, m] y) <int64 zero = {0}, int64 one = {1}, int64 four = {4}> {
  sizes = Shape(x)
  n = Gather(sizes, zero)
  m = Gather(sizes, one)
  is_tall = Greater(n, m)
  y = If(is_tall) <
    then_branch = t () => (float[?, ?] a) {
      is_long = Greater(n, four)
      a = If(is_long) <
        then_branch = tt () => (float[?, ?] p) { p = Softmax<axis = 0>(x) },
        else_branch = te () => (float[?, ?] q) { q = Identity(x) }>
    },
    else_branch = e () => (float[?, ?] b) { b = Neg(x) }>
}"""

# PyTorch's squeeze of an open axis. Both ranks are valid in what follows.
RANK_DEPENDS_ON_A_SIZE = """
g (float[3, m] x) => (float[?] y) <int64 one = {1}, int64[1] last = {1}, int64[1] flat = {-1}> {
  sizes = Shape(x)
  m = Gather(sizes, one)
  is_one = Equal(m, one)
  squeezed = If(is_one) <
    then_branch = t () => (float[?] a) { a = Squeeze(x, last) },
    else_branch = e () => (float[?, ?] b) { b = Identity(x) }>
  weights = Softmax<axis = -1>(squeezed)
  y = Reshape(weights, flat)
}"""

COUNTED_LOOP = """
g (float[n, 7] x, int64 count) => (float[n, 7] y, float[?, n, 7] all) <float half = {0.5}> {
  bias = Sin(x)
  y, all = Loop(count, "", x) <body = b (int64 i, bool c, float[n, 7] h)
      => (bool on, float[n, 7] next, float[n, 7] seen) {
    step = Cast<to = 1>(i)
    scaled = Mul(h, half)
    moved = Add(scaled, bias)
    next = Add(moved, step)
    seen = Identity(h)
    on = Identity(c)
  }>
}"""

WHILE_LOOP_THAT_GROWS = """
g (float[n] x, float limit) => (float[?] y, float[?] totals) {
  first = ReduceL1<keepdims = 0>(x)
  starts = Less(first, limit)
  y, totals = Loop("", starts, x) <body = b (int64 i, bool c, float[?] h)
      => (bool on, float[?] next, float total) {
    tail = Cos(h)
    next = Concat<axis = 0>(h, tail)
    total = ReduceL1<keepdims = 0>(next)
    on = Less(total, limit)
  }>
}"""

STATES_THAT_SWAP = """
g (float[3] x, float[3] w, int64 count) => (float[3] y, float[3] z) {
  y, z = Loop(count, "", x, w) <body = b (int64 i, bool c, float[3] p, float[3] q)
      => (bool on, float[3] p2, float[3] q2) {
    on = Identity(c)
    p2 = Identity(q)
    q2, ignored = Loop(i, "", p) <body = inner (int64 j, bool d, float[3] r)
        => (bool still, float[3] r2, int64 number) {
      still = Identity(d)
      r2 = Add(r, q)
      number = Identity(j)
    }>
  }>
}"""

SCAN = """
g (float[2, n, 3] x, float[2, 3] h) => (float[2, 3] last, float[2, 3, n] all) {
  last, all = Scan(h, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
      scan_output_axes = [-1], body = b (float[2, 3] s, float[2, 3] e)
      => (float[2, 3] s2, float[2, 3] out) {
    t = Tanh(s)
    s2 = Add(t, e)
    out = Mul(s2, e)
  }>
}"""

APPENDS_IN_A_LOOP = """
g (float[n, 4] x) => (float[?, ?] y) <int64 zero = {0}, int64[1] first = {0}> {
  sizes = Shape(x)
  n = Gather(sizes, zero)
  empty = SequenceEmpty<dtype = 1>()
  list = Loop(n, "", empty) <body = b (int64 i, bool c, seq(float[?, ?]) s)
      => (bool on, seq(float[?, ?]) s2) {
    on = Identity(c)
    row = Gather(x, i)
    entry = Unsqueeze(row, first)
    s2 = SequenceInsert(s, entry)
  }>
  y = ConcatFromSequence<axis = 1>(list)
}"""

APPENDS_UNDER_A_CONDITION = """
g (float[n, 4] x) => (float[?, ?] y, int64 length) <int64 zero = {0}, float none = {0}> {
  rows = SplitToSequence<keepdims = 0>(x)
  n = SequenceLength(rows)
  empty = SequenceEmpty<dtype = 1>()
  list = Loop(n, "", empty) <body = b (int64 i, bool c, seq(float[?]) s)
      => (bool on, seq(float[?]) s2) {
    on = Identity(c)
    row = SequenceAt(rows, i)
    head = Gather(row, zero)
    is_wanted = Greater(head, none)
    s2 = If(is_wanted) <
      then_branch = t () => (seq(float[?]) more) { more = SequenceInsert(s, row, zero) },
      else_branch = e () => (seq(float[?]) same) { same = Identity(s) }>
  }>
  y = ConcatFromSequence<axis = 0, new_axis = 1>(list)
  length = SequenceLength(list)
}"""

LISTS_OF_ANY_SHAPES = """
g (float[n, 7] x) => (float[n, ?] y, float[n, ?] z)
    <int64[3] parts = {1, 4, 2}, int64 back = {-2}> {
  pieces = SplitToSequence<axis = 1>(x, parts)
  mapped = SequenceMap(pieces) <body = b (float[?, ?] e) => (float[?, ?] f) { f = Softmax(e) }>
  fewer = SequenceErase(mapped, back)
  y = ConcatFromSequence<axis = -1>(fewer)
  z = SequenceAt(mapped, back)
}"""

OPTIONAL_FROM_A_BRANCH = """
g (float[n] x, bool c) => (float[n] y) {
  maybe = If(c) <
    then_branch = t () => (optional(float[?]) some) { e = Exp(x) some = Optional(e) },
    else_branch = f () => (optional(float[?]) none) { none = Optional<type = float[?]>() }>
  has = OptionalHasElement(maybe)
  y = If(has) <
    then_branch = u () => (float[?] got) { got = OptionalGetElement(maybe) },
    else_branch = v () => (float[?] other) { other = Neg(x) }>
}"""

BRANCH_IN_A_FUNCTION = """
g (float[n] x, bool c) => (float[n] y) {
  t = local.Either<slope = 0.25>(x, c)
  y = local.Either<slope = 2.0>(t, c)
}
<domain: "local", opset_import: ["": 18, "local": 1]>
Either <slope> (v, which) => (out) {
  t = Sin(v)
  out = If(which) <
    then_branch = a () => (float[?] x) { x = LeakyRelu<alpha: float = @slope>(t) },
    else_branch = b () => (float[?] y) { y = local.Twice(v) }>
}
<domain: "local", opset_import: ["": 18]>
Twice (v) => (out) { out = Add(v, v) }"""

STATES_OF_SEVERAL_TYPES = """
g (float[n] x, int64 count) => (float[n] y, int32 total) <int32 zero = {0}> {
  y, total = Loop(count, "", x, zero) <body = b (int64 i, bool c, float[n] h, int32 sum)
      => (bool on, float[n] next, int32 more) {
    on = Identity(c)
    next = Cos(h)
    step = Cast<to = 6>(i)
    more = Add(sum, step)
  }>
}"""

CASES = {
    "types": (STATES_OF_SEVERAL_TYPES, with_each("count", [0, 9], x=floats(3))),
    "if_on_data": (IF_ON_DATA, with_each("c", [True, False, True], x=floats(19, 5))),
    "nested_ifs": (NESTED_IFS_ON_SIZES, with_each("x", [floats(9, 2), floats(3, 2), floats(2, 3)])),
    "rank": (RANK_DEPENDS_ON_A_SIZE, with_each("x", [floats(3, 1), floats(3, 4)])),
    "counted_loop": (COUNTED_LOOP, with_each("count", [3, 300, 1], x=floats(5, 7))),
    "growing": (WHILE_LOOP_THAT_GROWS, with_each("limit", np.float32([9, 900]), x=floats(3))),
    "swapping": (STATES_THAT_SWAP, with_each("count", [0, 1, 5], x=floats(3), w=floats(3))),
    "scan": (SCAN, with_each("x", [floats(2, 1, 3), floats(2, 37, 3)], h=floats(2, 3))),
    "appends": (APPENDS_IN_A_LOOP, with_each("x", [floats(1, 4), floats(33, 4)])),
    "filter": (APPENDS_UNDER_A_CONDITION, with_each("x", [floats(9, 4), floats(40, 4)])),
    "lists": (LISTS_OF_ANY_SHAPES, with_each("x", [floats(3, 7)])),
    "optional": (OPTIONAL_FROM_A_BRANCH, with_each("c", [True, False], x=floats(5))),
    "function": (BRANCH_IN_A_FUNCTION, with_each("c", [True, False], x=floats(5))),
}


@pytest.mark.sampled_on("vulkan", "cuda")
@pytest.mark.parametrize("name", CASES)
def test_matches_onnx_runtime(cli, name, mode):
    text, input_sets = CASES[name]
    assert model_violations(cli, save(cli, text), input_sets, *mode) == []


def test_a_loop_with_no_turns_collects_nothing(cli, mode):
    x = floats(2, 7)
    outputs = cli.run(save(cli, COUNTED_LOOP), {"x": x, "count": np.int64(-3)}, *mode)
    assert (outputs["y"] == x).all()
    assert outputs["all"].shape == (0, 2, 7)


def refusal(cli, text, inputs, *options):
    return cli.fail("run", save(cli, text), "--inputs", cli.save_inputs(inputs), *options)


def test_collected_values_must_keep_their_shape(cli, mode):
    text = WHILE_LOOP_THAT_GROWS.replace("float total)", "float[?] tail)")
    message = refusal(cli, text, {"x": floats(3), "limit": np.float32(900)}, *mode)
    assert "Loop" in message
    assert "the same shape in each iteration" in message


BRANCH_THAT_CANNOT_RUN = """
g (float[2, 3] x, bool c) => (float[?, ?] y) {
  y = If(c) <
    then_branch = t () => (float[?, ?] a) { a = MatMul(x, x) },
    else_branch = e () => (float[?, ?] b) { b = Neg(x) }>
}"""


def test_an_invalid_branch_fails_only_the_runs_that_take_it(cli):
    x = floats(2, 3)
    assert (cli.run(save(cli, BRANCH_THAT_CANNOT_RUN), {"x": x, "c": np.False_})["y"] == -x).all()
    assert "MatMul 'a'" in refusal(cli, BRANCH_THAT_CANNOT_RUN, {"x": x, "c": np.True_})


def test_an_unknown_operator_in_a_branch_is_refused_at_once(cli):
    model = save(cli, BRANCH_THAT_CANNOT_RUN.replace("MatMul", "local.Unknown"))
    assert "If 'y': Unknown 'a'" in cli.fail("compile", model, "-o", "model.so")


def test_gradients_do_not_cross_a_branch(cli):
    message = cli.fail("compile", save(cli, IF_ON_DATA), "--gradients", "x", "-o", "model.so")
    assert "has no gradient" in message


@pytest.mark.parametrize("command", ["inspect", "verify", "bench"])
def test_other_commands_take_control_flow(cli, command):
    options = ["--profile", "--seconds", "0.01"] if command == "bench" else []
    model = save(cli, APPENDS_UNDER_A_CONDITION)
    assert cli.succeed(command, model, "--dim", "n=40", *options)
    if command == "inspect":
        assert "_size" in cli.succeed(command, cli.compile(model))
