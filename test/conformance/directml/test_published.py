"""DxDispatch's samples and the examples of DirectML's reference pages, run as they are."""

import numpy as np
import pytest

from conformance.directml.published import FOLDER, MODELS, assert_as_published, published_values
from environment import needs_shared
from harness.accuracy import violations

pytestmark = needs_shared("directml")
SAMPLES = FOLDER / "dxdispatch"
NEEDS_CLIP1 = SAMPLES / "dml_scalar_union_fp16.json"


def one_step_rnn():
    """Both directions see one step from a zero state, and ELU keeps the positive products."""
    x, weights = np.arange(1, 33).reshape(8, 4), (1 + 0.4 * np.arange(40)).reshape(2, 5, 4)
    return (x @ weights.mT).ravel()


# The resource `output` of the samples that come without values.
WORKED_OUT = {
    "dml_gemm.json": np.outer([1, 2, 3], [4, 5, 6]).ravel() + 2,
    "dml_gemm_graph.json": np.full(1024, 32),
    "dml_rnn.json": one_step_rnn(),
}


@pytest.mark.parametrize("path", [m for m in MODELS if m != NEEDS_CLIP1], ids=lambda m: m.stem)
def test_gives_the_expected_values(cli, path, mode):
    resources = cli.run_with(path, *mode)
    if published_values(path):
        assert_as_published(resources, path)
    else:
        expected = WORKED_OUT[path.name].astype(np.float32)
        assert violations({"output": resources["output"]}, {"output": expected}) == []


def test_an_operator_of_a_later_feature_level_is_refused_by_name(cli, mode):
    assert "ELEMENT_WISE_CLIP1" in cli.fail("run", NEEDS_CLIP1, *mode)
