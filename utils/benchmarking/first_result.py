"""Prints the seconds and KiB that ONNX Runtime needs for its first result, after it is imported."""

import re
import sys
import time
from pathlib import Path

import onnxruntime

from benchmarking.arguments import CORES
from harness.zoo import image_inputs


def _kibibytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main() -> None:
    inputs, before = image_inputs(), _kibibytes("VmRSS")
    start = time.perf_counter()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"]).run(None, inputs)
    print(time.perf_counter() - start, _kibibytes("VmHWM") - before)


if __name__ == "__main__":
    main()
