"""The graphs of ../shared/cases, which are of the kinds that optimizers get wrong."""

import pytest

from environment import SHARED, needs_shared
from harness.accuracy import violations
from opweave_cli import load_tensors

pytestmark = needs_shared("cases")
CASES = SHARED / "cases"

# Take a case off this list when its operator is implemented.
UNSUPPORTED_OPERATOR = {
    "conv_integer_extremes": "ConvInteger",
    "convtranspose_auto_pad": "ConvTranspose",
    "convtranspose_grouped": "ConvTranspose",
    "quantize_saturates": "QuantizeLinear",
    "quantized_matmul_saturates": "QLinearMatMul",
    "resize_nearest_ceil_fractional": "Resize",
    "resize_nearest_floor": "Resize",
}
ALL_CASES = {model.parent.name for model in CASES.glob("*/model.onnx")}


@pytest.mark.sampled_on("vulkan")
@pytest.mark.parametrize("name", sorted(ALL_CASES - UNSUPPORTED_OPERATOR.keys()))
def test_gives_the_agreed_result(cli, name, mode):
    case = CASES / name
    outputs = cli.run_with(case / "model.onnx", "--inputs", case / "inputs.npz", *mode)
    expected = load_tensors(case / "expected.npz")
    assert violations(outputs, expected) == [], (case / "about.txt").read_text()


@pytest.mark.parametrize(("name", "operator"), UNSUPPORTED_OPERATOR.items())
def test_unsupported_operator_is_refused_by_name(cli, name, operator, mode):
    case = CASES / name
    assert operator in cli.fail("run", case / "model.onnx", "--inputs", case / "inputs.npz", *mode)
