"""Greedy text generation with DistilGPT-2, which feeds each step's keys and values to the next."""

from collections.abc import Callable

import numpy as np

from harness.tensors import Tensors
from harness.wide import CACHE_PARTS, GPT2

PROMPT = [464, 2106, 286, 262, 3013, 7113, 6140]
NEW_TOKENS = 64


def generate(step: Callable[[Tensors], Tensors]) -> Tensors:
    """The new tokens, and the logits that each was chosen from."""
    length = len(PROMPT)
    inputs = GPT2.inputs({"batch": 1, "tokens": length, "past": 0, "total": length})
    inputs["input_ids"] = np.array([PROMPT])
    logits, tokens = [], []
    for position in range(length, length + NEW_TOKENS):
        outputs = step(inputs)
        logits.append(outputs["logits"][0, -1])
        tokens.append(logits[-1].argmax())
        inputs = {
            "input_ids": np.array([tokens[-1:]]),
            "attention_mask": np.ones((1, position + 1), np.int64),
            "position_ids": np.array([[position]]),
            **{f"past.{part}": outputs[f"present.{part}"] for part in CACHE_PARTS},
        }
    return {"tokens": np.array(tokens), "logits": np.array(logits)}
