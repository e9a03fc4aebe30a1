"""What `Model.run` takes and gives."""

import ctypes
import gc
import tracemalloc
from types import MappingProxyType

import ml_dtypes
import numpy as np
import pytest

import opweave
from harness.accuracy import violations
from harness.graph import Graph, feed

LARGE = 1 << 20


class OnlyDlpack:
    """A tensor of a library that NumPy knows nothing about."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def applying(op_type, source, *operands, opset=21, **attributes):
    graph = Graph(opset)
    result = graph.op(op_type, graph.add(source, name="x"), *operands, name="y", **attributes)
    return opweave.compile(graph.returning(result).model())


def unaligned(array):
    storage = np.zeros(array.nbytes + 1, np.uint8)[1:]
    storage[:] = array.view(np.uint8).ravel()
    return storage.view(array.dtype).reshape(array.shape)


def read_only(array):
    copy = array.copy()
    copy.flags.writeable = False
    return copy


@pytest.fixture
def compiled(model):
    return opweave.compile(model)


@pytest.fixture(scope="module")
def maximum():
    return applying("ReduceMax", feed("rows", "columns"), keepdims=0)


def test_ports(compiled):
    assert compiled.inputs == (
        opweave.Port("features", np.dtype("float32"), ("batch", 19)),
        opweave.Port("offset", np.dtype("float32"), (23,)),
    )
    assert [str(port) for port in compiled.outputs] == [
        "'scores' float32[batch, 23]",
        "'best' int64[batch]",
    ]
    assert compiled.device == "cpu"


def test_results_outlive_later_runs_and_the_model(model, dense_layer, inputs, expected):
    compiled = opweave.compile(model)
    first = compiled.run(inputs)
    for batch in (5, 700, 0):
        later = compiled.run({k: -x for k, x in dense_layer.sample_inputs(batch=batch).items()})
        assert later["scores"].shape == (batch, 23)
    del compiled
    gc.collect()
    assert violations(first, expected) == []
    assert all(array.flags.writeable and array.flags.owndata for array in first.values())


def test_every_form_of_an_array_gives_the_same_bits(compiled, inputs):
    x = inputs["features"]
    forms = {
        "Fortran order": np.asfortranarray(x),
        "strided": np.repeat(x, 2, axis=1)[:, ::2],
        "reversed": x[::-1].copy()[::-1],
        "big-endian": x.astype(">f4"),
        "unaligned": unaligned(x),
        "read-only": read_only(x),
        "a list": x.tolist(),
        "DLPack": OnlyDlpack(x),
        "read-only DLPack": OnlyDlpack(read_only(x)),
        "strided DLPack": OnlyDlpack(np.asfortranarray(x)),
    }
    wanted = compiled.run(inputs)["scores"]
    for name, form in forms.items():
        given = MappingProxyType({**inputs, "features": form})
        np.testing.assert_array_equal(compiled.run(given)["scores"], wanted, name)
    assert compiled.run({**inputs, "features": OnlyDlpack(x[:0])})["best"].shape == (0,)


@pytest.mark.parametrize("wrap", [np.asarray, read_only, OnlyDlpack])
def test_dense_inputs_are_not_copied(maximum, wrap):
    def peak_bytes(x):
        tracemalloc.start()
        assert maximum.run({"x": x})["y"] == LARGE - 1
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    x = np.arange(LARGE, dtype=np.float32).reshape(1024, -1)
    assert peak_bytes(wrap(x)) < x.nbytes / 10
    assert peak_bytes(x.T) >= x.nbytes


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlpack])
def test_a_run_keeps_no_reference_to_its_inputs(maximum, wrap):
    x = np.ones((2, 3), np.float32)
    given = {"x": wrap(x)}
    references = ctypes.c_ssize_t.from_address(id(x))
    before = references.value
    maximum.run(given)
    assert references.value == before


@pytest.mark.parametrize(
    "dtype",
    [
        *("bool", "int8", "uint16", "int64", "longlong", "float16", "float64"),
        *(ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.int4),
    ],
)
def test_element_types(dtype):
    x = np.array([[0, 1, 2], [3, 4, 6]]).astype(dtype)
    y = applying("Transpose", feed(2, 3, dtype=dtype)).run({"x": x})["y"]
    assert (y.dtype, y.tobytes()) == (x.dtype, x.T.tobytes())


def test_python_numbers_take_the_type_of_a_port_that_holds_them():
    negate = applying("Neg", feed(dtype="int8"))
    for scalar in (5, np.int8(5), np.array(5, np.int8)):
        y = negate.run({"x": scalar})["y"]
        assert (y.shape, y.dtype, y) == ((), np.int8, -5)
    for misfit in (2.5, 300, [[1], [2, 3]], ["5"]):
        with pytest.raises(opweave.InputError, match=r"'x' int8\[\] does not fit"):
            negate.run({"x": misfit})


def test_faulty_inputs_are_explained_and_do_no_harm(compiled, inputs, expected):
    x = inputs["features"]
    faults = {
        r"'offset' is missing; it expects 'features' float32\[batch, 19\]": {"features": x},
        "has no input 'extra'": {**inputs, "extra": x},
        "'features' is float64, and the model expects float32": {
            **inputs,
            "features": x.astype(float),
        },
        r"'features' is float32\[5, 18\], and": {**inputs, "features": x[:, 1:]},
        r"'features' is float32\[19\], and": {**inputs, "features": x[0]},
        "'features' is of type str": {**inputs, "features": "x.npy"},
        "'features' is of type NoneType": {**inputs, "features": None},
    }
    for message, given in faults.items():
        with pytest.raises(opweave.InputError, match=message):
            compiled.run(given)
    with pytest.raises(TypeError, match="takes a dict"):
        compiled.run([x])
    assert violations(compiled.run(inputs), expected) == []


def test_an_index_out_of_range_raises():
    graph = Graph()
    result = graph.op("Gather", feed(4), feed(1, dtype="int64"), name="lookup")
    gather = opweave.compile(graph.returning(result).model())
    with pytest.raises(ValueError, match=r"lookup.*out of range"):
        gather.run({"x0": [1, 2, 3, 4], "x1": [4]})
