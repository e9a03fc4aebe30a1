"""Times int8, bfloat16 and weight-only models against the peers, and against our own float32."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from benchmarking.arguments import add_timing_options, parse_checking_threads
from benchmarking.cases import SEQUENCE_LENGTHS
from benchmarking.compile_cost import compile_model
from benchmarking.engines import BASELINE, ENGINES, OURS, Engine
from benchmarking.measurement import Timing, time_engines
from benchmarking.tables import cpu_name, markdown_table
from benchmarking.worker import EngineError, Turn, Worker
from harness import quantized, zoo
from harness.reference import Reference
from harness.tensors import Tensors

OPENVINO, FLOAT, BF16 = "openvino", f"{OURS} float32", "bf16"
SIGNED_BASELINE = f"{BASELINE} with int8 activations"
TURN = Turn(seconds=0.12, runs=1)
ROW_COUNTS = (1, 8, 128)
TABLES = {
    "Integer models": quantized.INTEGER_MODELS,
    "bfloat16": tuple((name, BF16) for name in ("resnet50", "mobilenet_v2", "vit_small", "minilm")),
    "Weight-only models": quantized.WEIGHT_ONLY_MODELS,
}
NAMES = [f"{name}.{form}" for models in TABLES.values() for name, form in models]
LEGEND = (
    "Times are medians in ms, and `speed-up` is over the faster peer. An error is the relative L2 "
    f"distance from {BASELINE} with its optimizations off, which for {BF16} runs in float32. QDQ "
    f"models get the faster of {BASELINE}'s settings of `session.qdqisint8allowed`. A dash stands "
    "for a peer that cannot load the model."
)

Start = Callable[[Tensors, int], Engine]


@dataclass(frozen=True)
class Row:
    case: str
    threads: int
    peers: tuple[str, ...]
    timings: dict[str, Timing]

    def cells(self) -> dict[str, str]:
        ms = {name: timing.median_ms for name, timing in self.timings.items()}
        if SIGNED_BASELINE in ms:
            ms[BASELINE] = min(ms[BASELINE], ms[SIGNED_BASELINE])
        fastest = min((ms[peer] for peer in self.peers if peer in ms), default=None)
        return {
            "model": self.case,
            "threads": str(self.threads),
            **{n: f"{ms[n]:.2f}" if n in ms else "-" for n in (OURS, *self.peers, FLOAT)},
            "speed-up": f"{fastest / ms[OURS]:.2f}" if fastest else "-",
            **{
                f"{n} error": f"{self.timings[n].error:.1e}" if n in ms else "-"
                for n in (OURS, *self.peers)
            },
        }


def _cases(name: str) -> dict[str, Tensors]:
    """By what each adds to the model's name."""
    if name == "minilm":
        return {f", {n} tokens": zoo.token_inputs(n) for n in SEQUENCE_LENGTHS}
    if name == "feed_forward":
        rng, width = np.random.default_rng(0), quantized.LAYER_SIZES[0]
        return {f", {n} rows": {"x": rng.standard_normal((n, width), "f4")} for n in ROW_COUNTS}
    return {"": zoo.image_inputs()}


def _peers(model: Path, form: str) -> dict[str, Start]:
    if form == BF16:
        return {OPENVINO: partial(ENGINES[OPENVINO], model, INFERENCE_PRECISION_HINT=BF16)}
    # OpenVINO would round the activations of weight-only models that do not permit it.
    hints = {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"} if form in ("w4", "w8") else {}
    peers: dict[str, Start] = {
        BASELINE: partial(ENGINES[BASELINE], model),
        OPENVINO: partial(ENGINES[OPENVINO], model, **hints),
    }
    if form == "qdq":
        peers[SIGNED_BASELINE] = partial(ENGINES[BASELINE], model, qdqisint8allowed="1")
    return peers


def _starts(start: Start, inputs: Tensors) -> bool:
    try:
        with Worker("a peer", partial(start, inputs, 1), TURN):
            return True
    except EngineError:
        return False


def measure(name: str, form: str, options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    original = quantized.float_model(name)
    model = original if form == BF16 else quantized.quantized_model(name, form)
    artifact, float_artifact = folder / "model.so", folder / f"{name}.so"
    compile_model(model, artifact, *(["--precision", BF16] if form == BF16 else []))
    if not float_artifact.exists():
        compile_model(original, float_artifact)
    cases, engines, reference = _cases(name), _peers(model, form), Reference(model)
    peers = tuple(peer for peer in (BASELINE, OPENVINO) if peer in engines)
    if not _starts(engines[OPENVINO], next(iter(cases.values()))):
        del engines[OPENVINO]
    engines[OURS] = partial(ENGINES[OURS], artifact)
    engines[FLOAT] = partial(ENGINES[OURS], float_artifact)
    for case, inputs in cases.items():
        expected = reference.run(inputs)
        for threads in options.threads:
            starts = {engine: partial(start, inputs, threads) for engine, start in engines.items()}
            timings = time_engines(starts, expected, options.turns, TURN)
            yield Row(f"{name}.{form}{case}", threads, peers, timings)


def models_named(text: str) -> list[str]:
    names = [name for name in NAMES if text in (name, *name.split("."))]
    if not names:
        raise argparse.ArgumentTypeError(f"{text} is not in {', '.join(NAMES)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("utils/benchmark-quantized", description=__doc__)
    names = f"any of these, or a part before or after the dot: {' '.join(NAMES)} (default: all)"
    parser.add_argument("models", nargs="*", type=models_named, help=names)
    add_timing_options(parser, turns=4)
    return parse_checking_threads(parser)


def main() -> None:
    options = parse_arguments()
    chosen = {name for names in options.models or [NAMES] for name in names}
    with tempfile.TemporaryDirectory() as folder:
        for title, models in TABLES.items():
            rows = []
            for name, form in models:
                if f"{name}.{form}" in chosen:
                    for row in measure(name, form, options, Path(folder)):
                        rows.append(row.cells())
                        print(*rows[-1].values(), sep=" | ", file=sys.stderr)
            if rows:
                print(f"## {title}\n\n{markdown_table(rows)}\n", flush=True)
    versions = ", ".join(f"{peer} {version(peer)}" for peer in (BASELINE, OPENVINO))
    print(f"- CPU: {cpu_name()}. Peers: {versions}.\n- {LEGEND}")


if __name__ == "__main__":
    main()
