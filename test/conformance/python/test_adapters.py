"""The interfaces of ONNX Runtime and of `onnx.backend`."""

import numpy as np
import onnx
import onnxruntime
import pytest

import opweave
from harness.accuracy import violations
from opweave import backend


def test_a_session_answers_as_onnx_runtime_does(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ours, theirs = (
        module.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        for module in (opweave, onnxruntime)
    )

    def ports(session):
        return [(p.name, p.type, p.shape) for p in session.get_inputs() + session.get_outputs()]

    assert ports(ours) == ports(theirs)
    assert ours.model.threads == 1
    for names in (None, [], ["best"], ["best", "scores"]):
        actual, expected = (dict(enumerate(s.run(names, inputs))) for s in (ours, theirs))
        assert (len(actual), violations(actual, expected)) == (len(expected), [])
    with pytest.raises(opweave.InputError, match="no output 'score'; it gives 'scores'"):
        ours.run(["score"], inputs)


def test_the_backend_takes_inputs_by_position_or_name(model, inputs, expected):
    prepared = backend.prepare(onnx.load(model), "CPU", rtol=1e-3)
    for given in (inputs, list(inputs.values())):
        outputs = prepared.run(given)
        assert violations({"scores": outputs[0], "best": outputs["best"]}, expected) == []
    with pytest.raises(opweave.InputError, match=r"2 input\(s\), and got 1"):
        prepared.run(inputs["features"])
    assert (backend.supports_device("CPU"), backend.supports_device("CUDA:0")) == (True, False)


def test_the_backend_runs_one_node():
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    (y,) = backend.run_node(node, [np.float32([1, 5]), np.float32(3)], opset_version=13)
    assert y.tolist() == [1, 3]
