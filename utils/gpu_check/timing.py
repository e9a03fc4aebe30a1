"""Times calls from the host, each until its GPU is idle, so that all engines pay for a launch."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from harness.tensors import Tensors

WARM_UP_SHARE = 0.25
NARROW_TYPES = {"f16": torch.float16, "bf16": torch.bfloat16}


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    def sample(duration: float) -> list[float]:
        times: list[float] = []
        end = time.perf_counter() + duration
        while (start := time.perf_counter()) < end or not times:
            call()
            times.append(time.perf_counter() - start)
        return times

    sample(seconds * WARM_UP_SHARE)
    return statistics.median(sample(seconds))


def pytorch_seconds(network: Any, inputs: Tensors, precision: str, seconds: float) -> float:
    """With cuDNN's fastest algorithms, in the faster of the two layouts. It changes `network`."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    dtype = NARROW_TYPES.get(precision, torch.float32)
    network = network.eval().to("cuda", dtype)
    tensors = [torch.from_numpy(array).to("cuda", dtype) for array in inputs.values()]
    best = _graph_seconds(lambda: network(*tensors), seconds)
    if tensors[0].dim() == 4:
        network = network.to(memory_format=torch.channels_last)
        tensors[0] = tensors[0].contiguous(memory_format=torch.channels_last)
        best = min(best, _graph_seconds(lambda: network(*tensors), seconds))
    return best


def copy_seconds(traffic: int, seconds: float) -> float:
    """For a copy whose reads and writes add up to `traffic` bytes."""
    source = torch.zeros(traffic // 8, dtype=torch.float32, device="cuda")
    target = torch.empty_like(source)
    return _graph_seconds(lambda: target.copy_(source), seconds)


def _graph_seconds(work: Callable[[], object], seconds: float) -> float:
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.no_grad():
        # Libraries allocate and tune in their first calls, which a capture forbids.
        with torch.cuda.stream(stream):
            for _ in range(3):
                work()
        with torch.cuda.graph(graph, stream=stream):
            work()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return median_seconds(replay, seconds)
