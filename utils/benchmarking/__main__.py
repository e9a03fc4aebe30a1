"""Checks Opweave's results, then times it against ONNX Runtime and OpenVINO."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarking.arguments import add_timing_options, parse_checking_threads, positive
from benchmarking.cases import DEFAULT_NAMES, ZOO_NAMES, load_workload
from benchmarking.chart import bar_chart
from benchmarking.engines import DEFAULT_PEERS, OURS, PEERS
from benchmarking.fma_peak import measure_peak_gflops
from benchmarking.measurement import Settings, measure
from benchmarking.report import Report
from benchmarking.worker import EngineError
from harness.runtime import OpweaveError
from harness.zoo import EXPORTERS


def named_size(text: str) -> tuple[str, int]:
    name, size = text.split("=")
    return name, positive(size)


def model_name(text: str) -> str:
    if text not in ZOO_NAMES and not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file, nor in {', '.join(ZOO_NAMES)}")
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="utils/benchmark",
        description=__doc__,
        epilog="example: utils/benchmark resnet18 my_model.onnx --threads 1 --peers onnxruntime",
    )
    add = parser.add_argument
    names = f"{' '.join(ZOO_NAMES)} (default: {' '.join(DEFAULT_NAMES)})"
    add("models", nargs="*", type=model_name, help=f"ONNX files, or any of: {names}")
    add_timing_options(parser, turns=7)
    add("--peers", nargs="*", choices=PEERS, default=DEFAULT_PEERS, help="default: %(default)s")
    add("--exporter", choices=EXPORTERS, default=EXPORTERS[0], help="default: %(default)s")
    add(
        "--dim",
        action="append",
        type=named_size,
        default=[],
        metavar="NAME=SIZE",
        help="a dynamic size in the inputs made for an ONNX file (default: 1)",
    )
    add("--json", action="store_true", help="print JSON instead of Markdown")
    add("--chart", type=Path, metavar="FILE", help="also draw the most threads' results as SVG")
    return parse_checking_threads(parser)


def run(arguments: argparse.Namespace) -> Report:
    workloads = [
        load_workload(model, arguments.exporter, dict(arguments.dim))
        for model in arguments.models or DEFAULT_NAMES
    ]
    settings = Settings(arguments.peers, arguments.threads, arguments.turns)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        peaks = measure_peak_gflops(settings.thread_counts, scratch)
        results = [row for workload in workloads for row in measure(workload, settings, scratch)]
    caveats = list(dict.fromkeys(workload.caveat for workload in workloads if workload.caveat))
    return Report(results, settings.peers, peaks, caveats)


def main() -> None:
    arguments = parse_arguments()
    try:
        report = run(arguments)
    except (EngineError, OpweaveError, subprocess.CalledProcessError) as error:
        sys.exit(f"utils/benchmark: {error}")
    print(report.as_json() if arguments.json else report.as_markdown())
    if arguments.chart and report.peers:
        arguments.chart.write_text(bar_chart(report.speedups(max(arguments.threads))))
    if failures := report.inaccurate(OURS):
        sys.exit("\n".join(f"utils/benchmark: {failure}" for failure in failures))


if __name__ == "__main__":
    main()
