"""The models of ../shared/directml, and the values that Microsoft gives for them."""

import json

import numpy as np

from environment import SHARED

FOLDER = SHARED / "directml"
MODELS = sorted(path for path in FOLDER.glob("*/*.json") if path.name != "expected.json")


def published_values(model):
    """By resource. Some samples have none."""
    return json.loads(model.with_name("expected.json").read_text()).get(model.name, {})


def assert_as_published(resources, model):
    for name, values in published_values(model).items():
        # They were printed with six digits.
        tolerance = 1e-5 if resources[name].dtype.kind == "f" else 0
        np.testing.assert_allclose(resources[name], values, rtol=tolerance, err_msg=name)
