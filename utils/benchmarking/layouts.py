"""Times each CNN against its channels-last twin, and against each forced layout."""

import argparse
import contextlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarking.tables import markdown_table
from harness import zoo
from harness.paths import OPWEAVE
from harness.runtime import Context, Model

FORCED_LAYOUTS = ("nhwc", "nChw16c", "nchw")
SECONDS_FOR_EACH_MODEL = 8
THREADS = 2


def _time(call: Callable[[], object]) -> float:
    call()  # Brings this variant's weights back into the caches.
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _measure(name: str, folder: Path) -> dict[str, str]:
    """The variants take turns at each call, so that a ratio is of two moments close together."""
    path, inputs = zoo.classifier(name, "torchscript").path, zoo.image_inputs()
    variants = [
        (path, inputs, []),
        (zoo.channels_last_twin(name).path, zoo.channels_last_inputs(), []),
        *((path, inputs, ["--force-layout", layout]) for layout in FORCED_LAYOUTS),
    ]
    with contextlib.ExitStack() as stack:
        calls: list[Callable[[], object]] = []
        for source, tensors, options in variants:
            artifact = folder / f"{name}{len(calls)}.so"
            subprocess.run([OPWEAVE, "compile", source, "-o", artifact, *options], check=True)
            context = stack.enter_context(Context(stack.enter_context(Model(artifact)), THREADS))
            calls.append(context.prepare(context.views(tensors)))
        rounds = []
        end = time.monotonic() + SECONDS_FOR_EACH_MODEL
        while time.monotonic() < end:
            rounds.append([_time(call) for call in calls])
    ratios = [statistics.median(r[i] / r[0] for r in rounds) for i in range(1, len(variants))]
    milliseconds = 1e3 * statistics.median(r[0] for r in rounds)
    cells = {
        title: f"{ratio:.2f}"
        for title, ratio in zip(("twin", *FORCED_LAYOUTS), ratios, strict=True)
    }
    return {"model": name, "automatic ms": f"{milliseconds:.2f}"} | cells


def main() -> None:
    argparse.ArgumentParser("utils/benchmark-layouts", description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [_measure(name, Path(folder)) for name in zoo.CHANNELS_LAST_TWINS]
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
