"""Times the published TFLite models against LiteRT with XNNPACK."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ai_edge_litert.interpreter import Interpreter

from benchmarking.arguments import add_timing_options, parse_checking_threads
from benchmarking.compile_cost import compile_model
from benchmarking.engines import ENGINES, OURS, Engine
from benchmarking.measurement import time_engines
from benchmarking.tables import cpu_name, markdown_table
from benchmarking.worker import Turn
from harness import litert, published
from harness.tensors import Tensors

PEER = "litert"
TURN = Turn(seconds=0.1, runs=3)
FILES = {Path(file).stem: file for file in published.files_with(".tflite")}
LEGEND = (
    "Times are medians in microseconds, with the cost of one call from Python. Both engines are "
    "given the inputs' shapes in advance. An error is the largest relative L2 distance of an "
    "output from LiteRT's reference kernels."
)


def _litert(model: bytes, inputs: Tensors, threads: int) -> Engine:
    """XNNPACK is the default delegate."""
    interpreter = Interpreter(model_content=model, num_threads=threads)
    litert.set_inputs(interpreter, inputs)
    interpreter.invoke()
    return Engine(litert.outputs_of(interpreter), interpreter.invoke)


def measure(name: str, options: argparse.Namespace, artifact: Path) -> Iterator[dict[str, str]]:
    path, inputs = published.MODELS / FILES[name], published.sample_inputs(FILES[name])
    compile_model(path, artifact, *published.shape_options(inputs))
    model = litert.repaired(path.read_bytes())
    expected = litert.run_litert(model, inputs)
    for threads in options.threads:
        starts = {
            OURS: partial(ENGINES[OURS], artifact, inputs, threads),
            PEER: partial(_litert, model, inputs, threads),
        }
        timings = time_engines(starts, expected, options.turns, TURN)
        yield {
            "model": name,
            "threads": str(threads),
            **{engine: f"{1e3 * timing.median_ms:.1f}" for engine, timing in timings.items()},
            "speed-up": f"{timings[PEER].median_ms / timings[OURS].median_ms:.2f}",
            **{f"{engine} error": f"{timing.error:.1e}" for engine, timing in timings.items()},
        }


def model_named(text: str) -> str:
    if text not in FILES:
        raise argparse.ArgumentTypeError(f"{text} is not in {', '.join(FILES)}")
    return text


def main() -> None:
    parser = argparse.ArgumentParser("utils/benchmark-tflite", description=__doc__)
    names = f"any of these: {' '.join(FILES)} (default: all)"
    parser.add_argument("models", nargs="*", type=model_named, help=names)
    add_timing_options(parser, turns=5)
    options = parse_checking_threads(parser)
    if not FILES:
        parser.error(f"the models are not in {published.MODELS}")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.models or FILES:
            for row in measure(name, options, Path(folder) / "model.so"):
                rows.append(row)
                print(*row.values(), sep=" | ", file=sys.stderr)
    print(f"{markdown_table(rows)}\n")
    print(f"- CPU: {cpu_name()}. Peer: LiteRT {version('ai-edge-litert')}.\n- {LEGEND}")


if __name__ == "__main__":
    main()
