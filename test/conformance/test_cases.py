"""The graphs of ../shared/cases, which are of the kinds that optimizers get wrong."""

import pytest

from environment import SHARED, needs_shared
from harness.accuracy import violations
from opweave_cli import load_tensors

pytestmark = needs_shared("cases")
CASES = SHARED / "cases"
ALL_CASES = {model.parent.name for model in CASES.glob("*/model.onnx")}


@pytest.mark.sampled_on("vulkan")
@pytest.mark.parametrize("name", sorted(ALL_CASES))
def test_gives_the_agreed_result(cli, name, mode):
    case = CASES / name
    outputs = cli.run_with(case / "model.onnx", "--inputs", case / "inputs.npz", *mode)
    expected = load_tensors(case / "expected.npz")
    assert violations(outputs, expected) == [], (case / "about.txt").read_text()
