"""The broken files of ../shared/invalid: each gets a message that names its fault."""

import json

import pytest

from environment import SHARED, needs_shared

pytestmark = needs_shared("invalid")
INVALID = SHARED / "invalid"
FAULTS = json.loads((INVALID / "invalid.json").read_text()) if INVALID.is_dir() else {}


@pytest.mark.parametrize("name", FAULTS)
def test_is_refused_and_leaves_the_output_alone(cli, name):
    model, output = INVALID / "models" / f"{name}.onnx", cli.folder / "earlier.so"
    output.write_text("an earlier artifact")

    # A word that appears only in the model's own path explains nothing.
    message = cli.fail("compile", model, "-o", output).replace(str(model), "")

    for mention in FAULTS[name]["mention"]:
        assert mention in message, FAULTS[name]["why"]
    assert output.read_text() == "an earlier artifact"
    assert list(cli.folder.iterdir()) == [output]
