"""The NumPy references themselves, against published values."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from conformance.directml.families.philox import philox
from conformance.directml.published import MODELS, assert_as_published
from environment import needs_shared

EXAMPLES = [model for model in MODELS if model.parent.name == "examples"]
ENUM_PREFIX = re.compile(r"DML_(OPERATOR|\w+?_(MODE|DIRECTION|FUNCTION|ORDER|DATA_TYPE))_")

# From Random123's kat_vectors: the counter, the key and the result.
PHILOX_ANSWERS = [
    ("0 0 0 0", "0 0", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff " * 4, "ffffffff " * 2, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    (
        "243f6a88 85a308d3 13198a2e 03707344",
        "a4093822 299f31d0",
        "d16cfe09 94fdcceb 5001e420 24126ea1",
    ),
]


@pytest.mark.parametrize("answer", PHILOX_ANSWERS, ids=["zeros", "ones", "pi"])
def test_philox_gives_the_known_answers(answer):
    counter, key, result = ([int(word, 16) for word in words.split()] for words in answer)
    assert philox(counter, key) == result


@needs_shared("directml")
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_reproduces_the_published_example(scenario, path):
    example = json.loads(ENUM_PREFIX.sub("", path.read_text()))
    operator, bindings = example["dispatchables"]["op"], example["commands"][0]["bindings"]

    def view(name, tensor):
        values = example["resources"][name]["initialValues"]
        if isinstance(values, dict):
            values = [values["value"]] * values["valueCount"]
        whole = scenario.add(np.array(values, tensor["DataType"].lower()), name=name)
        return replace(whole, sizes=tuple(tensor["Sizes"]))

    fields = operator["desc"]
    for field, bound in bindings.items():
        bind = view if isinstance(bound, str) else lambda *lists: list(map(view, *lists))
        fields[field] = bind(bound, fields[field])
    scenario.run(operator["type"], **fields)
    assert_as_published(scenario.expected, path)
