"""Both engines with their arguments bound in advance, because a small operator takes microseconds.

An engine lives for one turn only: an idle thread pool spins, and would slow the other engine.
"""

import contextlib
import functools
from collections.abc import Iterator
from ctypes import c_size_t
from pathlib import Path

import onnxruntime

from benchmarking.engines import Engine
from harness.reference import ERRORS_ONLY
from harness.runtime import Context, CTensor, Model, library
from harness.tensors import Tensors


@contextlib.contextmanager
def opweave(artifact: Path, inputs: Tensors, threads: int) -> Iterator[Engine]:
    with Model(artifact) as model, Context(model, threads) as context:
        views, count = context.views(inputs), len(model.outputs)
        # Indexing gives the function without argument types, whose checks would be timed too.
        infer = functools.partial(
            library()["opweave_run"],
            context.handle,
            (CTensor * len(views))(*views),
            c_size_t(len(views)),
            (CTensor * count)(),
            c_size_t(count),
        )
        yield Engine(context.run(inputs), infer)


@contextlib.contextmanager
def baseline(model: Path, inputs: Tensors, threads: int) -> Iterator[Engine]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = ERRORS_ONLY
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(names, inputs), strict=True))
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for name, array in outputs.items():
        binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    yield Engine(outputs, functools.partial(session.run_with_iobinding, binding))
