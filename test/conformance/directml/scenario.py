"""A DxDispatch model, and what the references say that its resources hold after it has run."""

from dataclasses import dataclass, replace

import numpy as np

from conformance.directml.registry import REFERENCES
from harness.accuracy import MAX_RELATIVE_ERROR, relative_error
from harness.dxdispatch import DispatchModel, View
from harness.graph import Source

MAX_FLOAT16_ERROR = 2e-3
# Outputs start with a value that shows where an operator has not written.
UNWRITTEN = 77


@dataclass(frozen=True)
class Result:
    """An output in a new resource. Without sizes, it takes those that the reference gives."""

    dtype: object
    sizes: tuple | None = None
    order: tuple | None = None
    """The axes as they lie in memory, outermost first."""


class Descriptor(dict):
    """An operator's fields as attributes. Those that were left out are None."""

    __getattr__ = dict.get


class Scenario:
    def __init__(self):
        self.model = DispatchModel()
        self.expected = {}
        self._rng = np.random.default_rng(0)
        self._writers = {}

    def add(self, source, order=None, name=None):
        """Puts an array or a `Source` in a new resource, with its axes in the given order."""
        is_recipe = isinstance(source, Source)
        values = source.sample(self._rng, {}) if is_recipe else source
        name = name or f"r{len(self.expected)}"
        stored = np.ascontiguousarray(values.transpose(order)) if order else values
        view = self.model.add(name, stored, is_recipe and source.is_constant)
        self.expected[name] = stored.flatten()
        if not order:
            return view
        strides = stored.transpose(np.argsort(order)).strides
        return replace(
            view, sizes=values.shape, strides=tuple(s // stored.itemsize for s in strides)
        )

    def run(self, operator, **fields):
        """Appends a dispatch, and returns the view of its first output.

        An input is an array, a `Source` or a `View`, and an output a `Result` or a `View`. With no
        output given, OutputTensor gets the type of the first input.
        """
        fields = {field: value for field, value in fields.items() if value is not None}
        fields = {field: _each(self._as_view, field, value) for field, value in fields.items()}
        outputs = [field for field in fields if _is_output(operator, field)]
        if not outputs:
            outputs = ["OutputTensor"]
            first = next(value for value in fields.values() if isinstance(value, View))
            fields["OutputTensor"] = Result(first.dtype)
        descriptor = Descriptor(
            (field, value if field in outputs else _each(self._operand, field, value))
            for field, value in fields.items()
        )
        writer = _summary(operator, fields)
        with np.errstate(all="ignore"):
            results = REFERENCES[operator](descriptor)
            for field in outputs:
                values = results[field] if isinstance(results, dict) else results
                if field == "OutputTensors":
                    pairs = zip(fields[field], values, strict=True)
                    fields[field] = [self._write(*pair, writer) for pair in pairs]
                else:
                    fields[field] = self._write(fields[field], values, writer)
        self.model.dispatch(operator, **fields)
        return fields[outputs[0]]

    def violations(self, cli, *options):
        """Runs the model. Gives a line for each resource that breaks the accuracy contract."""
        actual = cli.run_with(self.model.save(cli.folder), *options)
        if actual.keys() != self.expected.keys():
            return [f"resources missing or extra: {sorted(actual.keys() ^ self.expected.keys())}"]
        return [
            f"{name}, written by {self._writers.get(name, 'nothing')}: {difference}"
            for name, expected in self.expected.items()
            if (difference := _difference(actual[name], expected))
        ]

    def _as_view(self, value):
        return self.add(value) if isinstance(value, Source | np.ndarray) else value

    def _operand(self, value):
        if isinstance(value, View):
            elements = self._elements(value)
            return elements.astype(np.float64 if value.dtype.kind == "f" else value.dtype)
        return _narrowed(value)

    def _elements(self, view):
        """A writable window on the expected contents. NumPy checks that it stays inside."""
        memory = self.expected[view.resource]
        strides = view.strides and [stride * view.dtype.itemsize for stride in view.strides]
        offset = view.element_offset * memory.itemsize
        return np.ndarray(view.sizes, view.dtype, memory, offset, strides)

    def _write(self, output, values, writer):
        if isinstance(output, Result):
            blank = np.full(output.sizes or values.shape, UNWRITTEN, output.dtype)
            output = self.add(blank, output.order)
        assert values.shape == output.sizes, writer
        self._elements(output)[...] = values.astype(output.dtype)
        self._writers[output.resource] = writer
        return output


def _is_output(operator, field):
    if "QUANTIZED_LINEAR" in operator:
        return field == "OutputTensor"  # The output's scale and zero point are inputs.
    return field.startswith("Output") and "Tensor" in field


def _each(function, field, value):
    return [function(item) for item in value] if field.endswith("Tensors") else function(value)


def _narrowed(attribute):
    """DirectML's float attributes have 32 bits."""
    if isinstance(attribute, list):
        return [_narrowed(item) for item in attribute]
    return float(np.float32(attribute)) if isinstance(attribute, float) else attribute


def _summary(operator, fields):
    def describe(value):
        return f"{value.dtype}{list(value.sizes)}" if isinstance(value, View) else value

    words = (f"{field}={_each(describe, field, value)}" for field, value in fields.items())
    return f"{operator}({', '.join(words)})"


def _difference(actual, expected):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    error = relative_error(actual, expected)
    if error <= (MAX_FLOAT16_ERROR if expected.dtype == np.float16 else MAX_RELATIVE_ERROR):
        return ""
    tolerance = MAX_RELATIVE_ERROR if expected.dtype.kind == "f" else 0
    close = np.isclose(actual, expected, tolerance, 0, True) if tolerance else actual == expected
    first = np.argmin(close)
    return f"error {error:.3g}; element {first} is {actual[first]}, not {expected[first]}"
