"""The random generator, Philox 4x32-10 of Salmon and others (2011)."""

import math

import numpy as np

from conformance.directml.registry import reference, variants
from conformance.directml.samples import SHAPES, anything
from conformance.directml.scenario import Result
from harness.graph import given

WORD = 2**32
MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
ROUNDS = 10


def philox(counter, key):
    for _ in range(ROUNDS):
        high0, low0 = divmod(MULTIPLIERS[0] * counter[0], WORD)
        high1, low1 = divmod(MULTIPLIERS[1] * counter[2], WORD)
        counter = [high1 ^ counter[1] ^ key[0], low1, high0 ^ counter[3] ^ key[1], low0]
        key = [(word + step) % WORD for word, step in zip(key, KEY_STEPS, strict=True)]
    return counter


def advanced(counter, blocks):
    total = blocks + sum(word * WORD**place for place, word in enumerate(counter))
    return [total // WORD**place % WORD for place in range(4)]


@reference("RANDOM_GENERATOR")
def random_generator(d):
    state = d.InputStateTensor.ravel().tolist()
    counter, key = state[:4], state[4:]
    blocks = math.ceil(math.prod(d.OutputTensor.sizes) / 4)
    words = [philox(advanced(counter, block), key) for block in range(blocks)]
    return {
        "OutputTensor": np.resize(words, d.OutputTensor.sizes),
        "OutputStateTensor": np.reshape(advanced(counter, blocks) + key, d.InputStateTensor.shape),
    }


@variants("RANDOM_GENERATOR")
def random_generator_variants(run, _):
    def generate(state, shape, next_state):
        run(
            InputStateTensor=state,
            OutputTensor=Result("uint32", shape),
            OutputStateTensor=next_state,
            Type="PHILOX_4X32_10",
        )

    for shape in SHAPES[:2]:
        generate(anything((1, 1, 1, 6), "uint32"), shape, Result("uint32"))
    generate(given(np.zeros((1, 1, 1, 6)), "uint32"), (1, 1, 1, 1), None)
    # The counter carries into each of its higher words, and then out of the last.
    for full in range(4):
        counter = [WORD - 3] + [WORD - 1] * full + [5] * (3 - full)
        generate(given([[[[*counter, 11, 13]]]], "uint32"), (1, 1, 3, 11), Result("uint32"))
