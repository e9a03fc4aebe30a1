"""The LSTM layers, against LiteRT's float and integer kernels."""

from dataclasses import dataclass, replace

import numpy as np

from conformance.armnn.trial import DEFINITIONS, Fixed, Near, Quantization, infos, trial
from conformance.tflite.builder import FLOAT, Model, Type
from harness.litert import run_litert

BATCH, INPUTS, UNITS, STEPS = 2, 5, 8, 3
GATES = ("Input", "Forget", "Cell", "Output")
OPERANDS = next(
    [operand["name"] if isinstance(operand, dict) else operand for operand in op["operands"]]
    for op in DEFINITIONS["operators"]
    if op["name"] == "Lstm"
)
# LiteRT has the states between the projection and the layer norm.
LITERT_ORDER = [OPERANDS[0], *OPERANDS[3:20], *OPERANDS[1:3], *OPERANDS[20:]]
GATE_SCALES = {f"{gate}IntermediateScale": 2.0 ** -(11 + i % 2) for i, gate in enumerate(GATES)}
INPUT, OUTPUT = Quantization("int8", 1 / 100, 3), Quantization("int8", 1 / 128)
HIDDEN, CELL = Quantization("int8", 1 / 120, -4), Quantization("int16", 2**-12)


@dataclass(frozen=True)
class Variant:
    CifgEnabled: bool = False
    PeepholeEnabled: bool = False
    ProjectionEnabled: bool = False
    LayerNormEnabled: bool = False

    def draw(self, t, shape, projected=6):
        """Real operands by name."""
        outputs = projected if self.ProjectionEnabled else UNITS
        shapes = {"input": shape, "outputStateIn": (BATCH, outputs), "cellStateIn": (BATCH, UNITS)}
        for gate in GATES[self.CifgEnabled :]:
            shapes[f"InputTo{gate}Weights"] = (UNITS, INPUTS)
            shapes[f"RecurrentTo{gate}Weights"] = (UNITS, outputs)
            shapes["CellBias" if gate == "Cell" else f"{gate}GateBias"] = (UNITS,)
            if self.PeepholeEnabled and gate != "Cell":
                shapes[f"CellTo{gate}Weights"] = (UNITS,)
            if self.LayerNormEnabled:
                shapes[f"{gate}LayerNormWeights"] = (UNITS,)
        if self.ProjectionEnabled:
            shapes |= {"ProjectionWeights": (outputs, UNITS), "ProjectionBias": (outputs,)}
        return {name: t.floats(*shape, low=-0.9, high=0.9) for name, shape in shapes.items()}

    def quantization_of(self, name):
        weights, norm = Quantization("int8", 1 / (100 + len(name))), Quantization("int16", 2**-14)
        if name == "ProjectionBias":
            return Quantization(
                "int32", HIDDEN.scale * self.quantization_of("ProjectionWeights").scale
            )
        if name.endswith("Bias"):
            gate = name.removesuffix("Bias").removesuffix("Gate")
            products = INPUT.scale * self.quantization_of(f"InputTo{gate}Weights").scale
            return Quantization("int32", norm.scale / 1024 if self.LayerNormEnabled else products)
        if name.startswith("CellTo") or "Norm" in name:
            return norm
        return {"input": INPUT, "outputStateIn": OUTPUT, "cellStateIn": CELL}.get(name, weights)


PLAIN, EVERYTHING = Variant(), Variant(False, True, True, True)
VARIANTS = [
    PLAIN,
    Variant(True),
    Variant(True, False, True),
    EVERYTHING,
    Variant(True, True, False, True),
]


def litert_type(kind):
    return Type(kind.dtype, kind.scale, kind.offset) if kind else FLOAT


def litert_lstm(operands, kinds, intermediates=(), **options):
    """The last hidden state, the last cell state and the output."""
    is_sequence = operands["input"].ndim == 3
    model, positions = Model(), {}
    for name, values in operands.items():
        kind = litert_type(kinds.get(name))
        add = model.input if name in OPERANDS[:3] else model.constant
        positions[name] = add(values, kind, **{"isVariable": True} if "State" in name else {})
    if intermediates:
        options["intermediates"] = [model.tensor(litert_type(kind), [0]) for kind in intermediates]
    op, table = (
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM")
        if is_sequence
        else ("LSTM", "LSTM")
    )
    inputs = [positions.get(name) for name in LITERT_ORDER]
    y = model.op(op, inputs, litert_type(kinds.get("outputStateIn")), table, **options)
    model.output(positions["outputStateIn"], positions["cellStateIn"], y)
    return list(run_litert(model.bytes(), model.feeds).values())


def with_fixed_weights(operands):
    return {name: x if name in OPERANDS[:3] else Fixed(x) for name, x in operands.items()}


@trial
def lstm_step(t):
    for variant, activation in zip(VARIANTS, (4, 1, 3, 4, 4), strict=True):
        operands = variant.draw(t, (BATCH, INPUTS))
        expected = litert_lstm(
            operands, {}, fusedActivationFunction=activation, cellClip=0.8, projClip=0.5
        )
        fields = vars(variant) | {"ClippingThresCell": 0.8, "ClippingThresProj": 0.5}
        t.check(
            "Lstm",
            with_fixed_weights(operands),
            [None, *expected],
            ActivationFunc=activation,
            **fields,
        )


@trial
def lstm_from_zero_states(t):
    """LiteRT has no working kernel for these activations, but one step from zeros is short."""
    operands = PLAIN.draw(t, (BATCH, INPUTS))
    del operands["outputStateIn"], operands["cellStateIn"]

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    def sums(gate, bias):
        return operands["input"] @ operands[f"InputTo{gate}Weights"].T + operands[bias]

    scratch = np.zeros((BATCH, 4 * UNITS), np.float32)
    for code, activation in {0: np.positive, 2: lambda x: np.clip(x, -1, 1), 6: sigmoid}.items():
        cell = sigmoid(sums("Input", "InputGateBias")) * activation(sums("Cell", "CellBias"))
        y = sigmoid(sums("Output", "OutputGateBias")) * activation(cell)
        t.check(
            "Lstm",
            operands,
            [scratch, y, cell, y],
            CifgEnabled=False,
            ActivationFunc=code,
            TimeMajor=True,
        )


@trial
def lstm_sequence(t):
    for i, variant in enumerate(VARIANTS):
        steps_first = i % 2 == 1
        operands = variant.draw(
            t, (STEPS, BATCH, INPUTS) if steps_first else (BATCH, STEPS, INPUTS)
        )
        options = {
            "fusedActivationFunction": 4,
            "timeMajor": steps_first,
            "cellClip": i / 4,
            "projClip": i / 4,
        }
        fields = vars(variant) | {"ClippingThresCell": i / 4, "ClippingThresProj": i / 4}
        expected = litert_lstm(operands, {}, **options)
        # An open number of steps makes a loop.
        fields["open_axis"] = 0 if variant is EVERYTHING else None
        t.check(
            "UnidirectionalSequenceLstm",
            with_fixed_weights(operands),
            expected,
            ActivationFunc=4,
            TimeMajor=steps_first,
            **fields,
        )


def check_integer_lstm(t, layer, variant, shape, clips):
    # LiteRT's integer peepholes take the size of the output for that of the cell.
    real = variant.draw(t, shape, UNITS if variant.PeepholeEnabled else 6)
    kinds = {name: variant.quantization_of(name) for name in real}
    operands = {name: kinds[name].stored(values) for name, values in real.items()}
    hidden = HIDDEN if variant.ProjectionEnabled else OUTPUT
    intermediates = [Quantization("int16", scale) for scale in GATE_SCALES.values()] + [hidden]
    last, cell, y = litert_lstm(
        operands, kinds, intermediates, fusedActivationFunction=4, cellClip=0.75, projClip=0.5
    )
    # LiteRT rounds each of the cell's two products, and its gates to 16 bits.
    expected = [Near(last), Near(cell, 4), Near(y)]
    fields = vars(variant) | dict(zip(clips, (0.75, 0.5), strict=True))
    fields |= infos([kinds.get(name) for name in OPERANDS])
    fields |= {"HiddenStateScale": hidden.scale, "HiddenStateZeroPoint": hidden.offset}
    fields |= GATE_SCALES if variant.LayerNormEnabled else {}
    fields |= {} if layer == "QLstm" else {"ActivationFunc": 4}
    t.check(layer, with_fixed_weights(operands), [None] * (layer == "Lstm") + expected, **fields)


@trial
def integer_lstm(t):
    for variant in VARIANTS:
        check_integer_lstm(t, "QLstm", variant, (BATCH, INPUTS), ("CellClip", "ProjectionClip"))
    clips = ("ClippingThresCell", "ClippingThresProj")
    check_integer_lstm(t, "Lstm", EVERYTHING, (BATCH, INPUTS), clips)
    check_integer_lstm(t, "UnidirectionalSequenceLstm", EVERYTHING, (BATCH, STEPS, INPUTS), clips)


@trial
def quantized_lstm(t):
    state, cell = Quantization("uint8", 1 / 128, 128), replace(CELL, scale=2**-11)
    weights = Quantization("uint8", 1 / 40, 110)
    bias = Quantization("int32", state.scale * weights.scale)
    kinds = {"input": state, "cellStateIn": cell, "outputStateIn": state}
    kinds |= {
        f"{source}To{gate}Weights": weights for source in ("Input", "Recurrent") for gate in GATES
    }
    kinds |= dict.fromkeys(OPERANDS[14:18], bias)
    real = PLAIN.draw(t, (BATCH, INPUTS))
    operands = {
        name: kind.stored(real[name] * (3 if kind is weights else 1))
        for name, kind in kinds.items()
    }
    dequantized = {name: kinds[name].real(values) for name, values in operands.items()}
    _, memory, y = litert_lstm(dequantized, {}, fusedActivationFunction=4)
    expected = [Near(cell.stored(memory)), Near(state.stored(y))]
    t.check("QuantizedLstm", with_fixed_weights(operands), expected, **infos(kinds.values()))
