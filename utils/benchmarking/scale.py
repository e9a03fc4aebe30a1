"""Measures how compiling grows with a model's nodes and weights, and whether running leaks."""

import argparse
import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

from benchmarking.arguments import positive
from benchmarking.compile_cost import compile_model
from benchmarking.tables import markdown_table
from harness.graph import Graph, feed, weights
from harness.large_graphs import FORMS, layers
from harness.runtime import Context, Model

# For ten times the nodes.
MAX_GROWTH = 15
LAYER_WIDTH = 4096
Rows = Iterator[dict[str, str]]


def _nodes(folder: Path, arguments: argparse.Namespace) -> Rows:
    for form in arguments.forms:
        earlier: tuple[int, float] | None = None
        for count in arguments.nodes:
            # ONNX's own inference is quadratic in branches.
            onnx.save(FORMS[form](count).model(infers=False), folder / "model.onnx")
            cost = compile_model(folder / "model.onnx", folder / "model.so")
            growth = ""
            if earlier:
                ratio = cost.cpu_seconds / earlier[1]
                is_slow = ratio > MAX_GROWTH / 10 * count / earlier[0]
                growth = f"{ratio:.1f}{', too much' if is_slow else ''}"
            earlier = count, cost.cpu_seconds
            yield {
                "Form": form,
                "Nodes": f"{count:,}",
                "CPU s": f"{cost.cpu_seconds:.2f}",
                "Growth": growth,
                "Peak MB": f"{cost.peak_rss_mb:.0f}",
            }


def _save_heavy_model(path: Path, count: int) -> None:
    """A chain of products, whose weights are external and never all in memory here."""
    graph = Graph()
    x = graph.add(feed(1, LAYER_WIDTH))
    for layer in range(count):
        x = graph.op("Tanh", graph.op("MatMul", x, f"layer{layer}"))
    model = graph.returning(x).model()
    matrix = weights(LAYER_WIDTH, LAYER_WIDTH, low=-0.02, high=0.02).sample(
        np.random.default_rng(0), {}
    )
    with path.with_name("weights").open("wb") as file:
        for layer in range(count):
            tensor = model.graph.initializer.add(name=f"layer{layer}", dims=matrix.shape)
            tensor.data_type, tensor.data_location = tensor.FLOAT, tensor.EXTERNAL
            tensor.external_data.add(key="location", value="weights")
            tensor.external_data.add(key="offset", value=str(file.tell()))
            np.roll(matrix, layer, axis=0).tofile(file)
    path.write_bytes(model.SerializeToString())


def _weights(folder: Path, arguments: argparse.Namespace) -> Rows:
    count = -(-arguments.weights_mb * 10**6 // (4 * LAYER_WIDTH**2))
    _save_heavy_model(folder / "model.onnx", count)
    cost = compile_model(folder / "model.onnx", folder / "model.so")
    yield {
        "Weights, MB": f"{(folder / 'weights').stat().st_size / 1e6:.0f}",
        "CPU s": f"{cost.cpu_seconds:.1f}",
        "Wall s": f"{cost.seconds:.1f}",
        "Peak MB": f"{cost.peak_rss_mb:.0f}",
    }


def _resident_kb() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def _leaks(folder: Path, arguments: argparse.Namespace) -> Rows:
    """The batch size changes with each run, so each one also plans anew."""
    graph = layers(8)
    onnx.save(graph.model(), folder / "model.onnx")
    compile_model(folder / "model.onnx", folder / "model.so")
    inputs = [graph.sample_inputs(batch=batch) for batch in (1, 7, 40)]
    with Model(folder / "model.so") as model, Context(model, threads=2) as context:
        calls = [context.prepare(context.views(each)) for each in inputs]
        sizes = []
        for runs in (1000, arguments.runs):
            for run in range(runs):
                calls[run % len(calls)]()
            sizes.append(_resident_kb())
    yield {
        "Runs": f"{arguments.runs:,}",
        "Growth of resident memory, KiB": f"{sizes[1] - sizes[0]}",
    }


MEASUREMENTS = {"nodes": _nodes, "weights": _weights, "leaks": _leaks}


def main() -> None:
    parser = argparse.ArgumentParser("utils/benchmark-scale", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=MEASUREMENTS, default=MEASUREMENTS)
    add("--forms", nargs="+", choices=FORMS, default=FORMS)
    add("--nodes", nargs="+", type=positive, default=[1000, 10_000, 100_000])
    add("--weights-mb", type=positive, default=4300, help="default: %(default)s")
    add("--runs", type=positive, default=1_000_000, help="default: %(default)s")
    arguments = parser.parse_args()
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            print(markdown_table(list(MEASUREMENTS[name](Path(folder), arguments))), end="\n\n")


if __name__ == "__main__":
    main()
