"""RNN, GRU and LSTM."""

import functools
from dataclasses import dataclass

import numpy as np

from conformance.directml.families.activations import activate, example_activation
from conformance.directml.registry import reference, variants
from conformance.directml.scenario import Result
from harness.graph import feed, given, weights

STEPS, BATCH, FEATURES, HIDDEN = 4, 3, 5, 7


@dataclass
class Direction:
    """One direction's parameters."""

    weight: np.ndarray
    recurrence: np.ndarray
    weight_bias: np.ndarray
    recurrence_bias: np.ndarray
    peepholes: np.ndarray
    activations: list

    def from_input(self, x):
        return self.weight @ x + self.weight_bias

    def from_state(self, hidden):
        return self.recurrence @ hidden + self.recurrence_bias


def rnn_step(_, p, x, hidden, cell):
    return p.activations[0](p.from_input(x) + p.from_state(hidden)), cell


def gru_step(d, p, x, hidden, cell):
    f, g = p.activations
    xz, xr, xh = np.split(p.from_input(x), 3)
    hz, hr, hh = np.split(p.from_state(hidden), 3)
    update, reset = f(xz + hz), f(xr + hr)
    past = reset * hh if d.LinearBeforeReset else np.split(p.from_state(reset * hidden), 3)[2]
    return (1 - update) * g(xh + past) + update * hidden, cell


def lstm_step(d, p, x, hidden, cell):
    limit = d.ClipThreshold if d.UseClipThreshold else np.inf

    def gate(activation, value):
        return activation(np.clip(value, -limit, limit))

    f, g, h = p.activations
    i, o, forget, candidate = np.split(p.from_input(x) + p.from_state(hidden), 4)
    peep_i, peep_o, peep_forget = np.split(p.peepholes, 3)
    i = gate(f, i + peep_i * cell)
    forget = 1 - i if d.CoupleInputForget else gate(f, forget + peep_forget * cell)
    cell = forget * cell + i * gate(g, candidate)
    assert np.all(np.abs(cell) <= limit), "whether the cell is clipped too is left open"
    return gate(f, o + peep_o * cell) * h(cell), cell


def recur(step, d):
    x = d.InputTensor[0]
    steps, batch, _ = x.shape
    _, directions, rows, size = d.RecurrenceTensor.shape

    def optional(tensor, *shape):
        return np.zeros(shape) if tensor is None else tensor.reshape(shape).copy()

    biases = optional(d.BiasTensor, directions, 2, rows)
    peepholes = optional(d.PeepholeTensor, directions, 3 * size)
    hidden = optional(d.HiddenInitTensor, directions, batch, size)
    cell = optional(d.CellMemInitTensor, directions, batch, size)
    lengths = (
        [steps] * batch if d.SequenceLengthsTensor is None else d.SequenceLengthsTensor.ravel()
    )
    functions = [functools.partial(activate, desc) for desc in d.ActivationDescs]
    activations = np.reshape(functions, (directions, -1))
    sequence = np.zeros((steps, directions, batch, size))
    for way in range(directions):
        matrices = d.WeightTensor[0, way], d.RecurrenceTensor[0, way]
        parameters = Direction(*matrices, *biases[way], peepholes[way], activations[way])
        is_backward = way == 1 or d.Direction == "BACKWARD"
        for item, length in enumerate(lengths):
            at = way, item
            for time in range(length)[:: -1 if is_backward else 1]:
                hidden[at], cell[at] = step(d, parameters, x[time, item], hidden[at], cell[at])
                sequence[time][at] = hidden[at]
    return {
        "OutputSequenceTensor": sequence,
        "OutputSingleTensor": hidden[None],
        "OutputCellSingleTensor": cell[None],
    }


reference("RNN")(functools.partial(recur, rnn_step))
reference("GRU")(functools.partial(recur, gru_step))
reference("LSTM")(functools.partial(recur, lstm_step))

# The number of gates, and activations for two directions.
NETWORKS = {
    "RNN": (1, ["TANH", "LEAKY_RELU"]),
    "GRU": (3, ["SIGMOID", "TANH", "HARD_SIGMOID", "SOFTSIGN"]),
    "LSTM": (4, ["SIGMOID", "TANH", "TANH", "HARD_SIGMOID", "SOFTSIGN", "SCALED_TANH"]),
}
INITIAL_STATES = ["HiddenInitTensor", "CellMemInitTensor"]
FINAL_STATES = ["OutputSingleTensor", "OutputCellSingleTensor"]
OPTIONAL_INPUTS = ["BiasTensor", "PeepholeTensor", "SequenceLengthsTensor", *INITIAL_STATES]

# The direction, the type, the weights' recipe, the fields left out, and the switches that are on.
SETTINGS = [
    ("FORWARD", "float32", weights, OPTIONAL_INPUTS, []),
    ("FORWARD", "float32", feed, [], ["LinearBeforeReset", "CoupleInputForget"]),
    ("BACKWARD", "float32", weights, FINAL_STATES, ["UseClipThreshold"]),
    ("BACKWARD", "float32", weights, ["SequenceLengthsTensor", "OutputSequenceTensor"], []),
    ("BIDIRECTIONAL", "float32", weights, [], []),
    ("BIDIRECTIONAL", "float16", weights, INITIAL_STATES, ["LinearBeforeReset"]),
]


@variants(*NETWORKS)
def recurrent_variants(run, operator):
    gates, activations = NETWORKS[operator]
    for direction, dtype, recipe, left_out, switches in SETTINGS:
        ways, rows = 2 if direction == "BIDIRECTIONAL" else 1, gates * HIDDEN
        small = functools.partial(recipe, dtype=dtype, low=-0.7, high=0.7)
        state = feed(1, ways, BATCH, HIDDEN, dtype=dtype, low=-0.5, high=0.5)
        fields = {
            "InputTensor": feed(1, STEPS, BATCH, FEATURES, dtype=dtype),
            "WeightTensor": small(1, ways, rows, FEATURES),
            "RecurrenceTensor": small(1, ways, rows, HIDDEN),
            "BiasTensor": small(1, 1, ways, 2 * rows),
            "HiddenInitTensor": state,
            "SequenceLengthsTensor": given([[[[3, STEPS, 1]]]], "uint32"),
            "OutputSequenceTensor": Result(dtype),
            "OutputSingleTensor": Result(dtype),
            "ActivationDescs": list(
                map(example_activation, activations[: len(activations) * ways // 2])
            ),
            "Direction": direction,
        }
        if operator == "GRU":
            fields["LinearBeforeReset"] = "LinearBeforeReset" in switches
        if operator == "LSTM":
            fields |= {
                "CellMemInitTensor": state,
                "PeepholeTensor": small(1, 1, ways, 3 * HIDDEN),
                "OutputCellSingleTensor": Result(dtype),
                "ClipThreshold": 2.0,
                "UseClipThreshold": "UseClipThreshold" in switches,
                "CoupleInputForget": "CoupleInputForget" in switches,
            }
        run(**fields | dict.fromkeys(left_out))
