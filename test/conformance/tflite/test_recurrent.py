"""The fused recurrent layers, their state, and control flow."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from conformance.tflite.builder import BOOL, FLOAT, INT32, RELU, TANH, Subgraph, Type
from harness.accuracy import violations
from harness.litert import outputs_of, set_inputs

BATCH, STEPS, INPUTS, UNITS = 2, 4, 9, 11
WEIGHTS = pytest.mark.parametrize(
    "weights", [FLOAT, Type("int8", 0.004)], ids=["float", "dynamic_range"]
)


def matrix(m, shape, kind):
    return m.constant(m.draw(FLOAT, shape) / 3 if kind == FLOAT else shape, kind)


def lstm_weights(m, kind, coupled=False, peepholes=False, outputs=None):
    def gates(shape, kind=kind, count=4):
        return [None if coupled and i == 0 else matrix(m, shape, kind) for i in range(count)]

    projection = [matrix(m, (outputs, UNITS), kind), m.constant((outputs,))] if outputs else []
    return [
        *gates((UNITS, INPUTS)),
        *gates((UNITS, outputs or UNITS)),
        *(gates((UNITS,), count=3) if peepholes else [None] * 3),
        *gates((UNITS,), FLOAT),
        *(projection or [None] * 2),
    ]


def lstm_states(m, outputs=UNITS):
    return [m.variable((BATCH, outputs)), m.variable((BATCH, UNITS))]


def rnn_inputs(m, kind):
    weights = [matrix(m, (UNITS, size), kind) for size in (INPUTS, UNITS)]
    return [*weights, m.constant((UNITS,)), m.variable((BATCH, UNITS))]


@WEIGHTS
def test_sequences(m, differences, mode, weights):
    x, by_time = m.input((BATCH, STEPS, INPUTS)), m.input((STEPS, BATCH, INPUTS))
    tanh, name = {"fusedActivationFunction": TANH}, "UNIDIRECTIONAL_SEQUENCE_LSTM"
    inputs = [x, *lstm_weights(m, weights), *lstm_states(m)]
    m.check(name, inputs, FLOAT, "UnidirectionalSequenceLSTM", **tanh)
    norms = [None, *(m.constant((UNITS,)) for _ in range(3))]
    inputs = [by_time, *lstm_weights(m, weights, True, True, 5), *lstm_states(m, 5), *norms]
    options = {
        "cellClip": 0.8,
        "projClip": 1.5,
        "timeMajor": True,
        "asymmetricQuantizeInputs": True,
    }
    m.check(name, inputs, FLOAT, "UnidirectionalSequenceLSTM", **tanh, **options)
    inputs = [by_time, *lstm_weights(m, weights), *lstm_weights(m, weights, peepholes=True)]
    inputs += [*lstm_states(m), *lstm_states(m), *[None] * 9]
    options = {"mergeOutputs": True, "timeMajor": True}
    m.check(
        "BIDIRECTIONAL_SEQUENCE_LSTM", inputs, FLOAT, "BidirectionalSequenceLSTM", **tanh, **options
    )
    m.check(
        "UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn_inputs(m, weights)], FLOAT, "SequenceRNN", **tanh
    )
    inputs = [x, *rnn_inputs(m, weights), *rnn_inputs(m, weights), None, None, None]
    m.check("BIDIRECTIONAL_SEQUENCE_RNN", inputs, [FLOAT] * 2, "BidirectionalSequenceRNN", **tanh)
    assert differences(*mode) == []


def test_an_integer_lstm_is_within_one_step(m, differences, mode):
    x, weights, hidden = Type("int8", 0.02, 3), Type("int8", 0.003), Type("int8", 1 / 128, -1)
    inputs = [m.input((BATCH, STEPS, INPUTS), x)]
    inputs += [m.constant((UNITS, size), weights) for size in [INPUTS] * 4 + [UNITS] * 4]
    inputs += [None] * 3 + [m.constant((UNITS,), Type("int32", 0.02 * 0.003)) for _ in range(4)]
    inputs += [None, None, m.variable((BATCH, UNITS), hidden)]
    inputs += [m.variable((BATCH, UNITS), Type("int16", 2**-12)), *[None] * 4]
    scales = [m.tensor(FLOAT, [0]) for _ in range(4)] + [m.tensor(hidden, [0])]
    m.check(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        hidden,
        "UnidirectionalSequenceLSTM",
        scales,
        fusedActivationFunction=TANH,
    )
    assert differences(*mode, steps=1) == []


def test_the_basic_lstm(m, differences, mode):
    inputs = [m.input((BATCH, INPUTS)), m.input((BATCH, UNITS))]
    inputs += [matrix(m, (4 * UNITS, INPUTS + UNITS), FLOAT), m.constant((4 * UNITS,))]
    inputs += [m.input((BATCH, UNITS))]
    results = m.op("LSTM", inputs, [FLOAT] * 4, "LSTM", kernelType=1, fusedActivationFunction=TANH)
    m.output(results[:2])
    assert differences(*mode) == []


def streaming_violations(cli, m, model):
    """LiteRT keeps the state inside. Ours goes from each run's outputs to the next one's inputs."""
    reference = Interpreter(
        model_content=m.bytes(), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    artifact = cli.compile(model)
    ports = cli.inspect(artifact)["inputs"]
    state = {p["name"]: np.zeros(p["shape"], p["type"]) for p in ports if p["name"] not in m.feeds}
    first = cli.run(artifact, m.feeds | state)
    state = {name: first.get(f"{name}:initial", zeros) for name, zeros in state.items()}
    lines = []
    set_inputs(reference, m.feeds)
    for _ in range(3):
        reference.invoke()
        actual = cli.run(artifact, m.feeds | state)
        state = {name: actual.pop(f"{name}:next") for name in state}
        kept = {name: value for name, value in actual.items() if not name.endswith(":initial")}
        lines += violations(kept, outputs_of(reference))
    return lines


@WEIGHTS
def test_the_state_of_single_steps_becomes_ports(cli, m, save, weights):
    x, tanh = m.input((BATCH, INPUTS)), {"fusedActivationFunction": TANH}
    m.check("LSTM", [x, *lstm_weights(m, weights), *lstm_states(m)], FLOAT, "LSTM", **tanh)
    m.check("RNN", [x, *rnn_inputs(m, weights)], FLOAT, "RNN", **tanh)
    inputs = [x, matrix(m, (6, INPUTS), weights), matrix(m, (6, 5), weights), m.constant((3,))]
    inputs.append(m.variable((BATCH, 30)))
    m.check("SVDF", inputs, FLOAT, "SVDF", rank=2, fusedActivationFunction=RELU)
    assert streaming_violations(cli, m, save()) == []


def test_resource_variables_become_ports(cli, m, save):
    def handle(graph, name):
        return graph.op(
            "VAR_HANDLE", [], Type("resource"), "VarHandle", container="", sharedName=name
        )

    start = Subgraph(m)
    for name in "total", "gain":
        start.op("ASSIGN_VARIABLE", [handle(start, name), start.constant((3,))], [])
    m.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.index)
    total, gain = (
        m.op("READ_VARIABLE", [handle(m, name)], m.tensor(FLOAT, [3])) for name in ("total", "gain")
    )
    total = m.op("ADD", [total, m.input((3,))], FLOAT, "Add")
    m.op("ASSIGN_VARIABLE", [handle(m, "total"), total], [])
    m.check("MUL", [total, gain], FLOAT, "Mul")
    assert streaming_violations(cli, m, save()) == []
    assert [port["name"] for port in cli.inspect(save())["inputs"]] == [*m.feeds, "total"]


@pytest.mark.parametrize("turns", [0, 3])
def test_while_and_if(m, differences, mode, turns):
    cond, body, then, otherwise, part = (Subgraph(m) for _ in range(5))
    count, limit, _ = cond.input(0, INT32), cond.input(0, INT32), cond.input((4,))
    cond.check("LESS", [count, limit], BOOL)
    count, limit, x = body.input(0, INT32), body.input(0, INT32), body.input((4,))
    row = body.op("GATHER", [body.constant((5, 4)), count], FLOAT, "Gather")
    body.check("ADD", [count, body.ints(1)], INT32, "Add")
    body.output(limit)
    body.check("TANH", [body.op("ADD", [x, row], FLOAT, "Add")])
    then.check("EXP", [then.input((4,))])
    otherwise.check("NEG", [otherwise.input((4,))])
    part.check("SQUARE", [part.input((4,))])

    inputs = [m.ints(0), m.input(turns, INT32), m.input((4,))]
    graphs = {"condSubgraphIndex": cond.index, "bodySubgraphIndex": body.index}
    count, _, x = m.op("WHILE", inputs, [INT32, INT32, FLOAT], "While", **graphs)
    graphs = {"thenSubgraphIndex": then.index, "elseSubgraphIndex": otherwise.index}
    x = m.op("IF", [m.op("LESS", [count, m.ints(2)], BOOL), x], FLOAT, "If", **graphs)
    m.check(
        "STABLEHLO_COMPOSITE",
        [x],
        FLOAT,
        "StableHLOComposite",
        name="acme.square",
        decompositionSubgraphIndex=part.index,
        compositeAttributes=[0],
    )
    assert differences(*mode) == []
