"""Each engine, set up as a user who wants low float32 latency would."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarking.compilers import COMPILERS, named_outputs
from harness.generation import generate
from harness.runtime import Context, Model
from harness.tensors import Tensors

OURS = "opweave"
BASELINE = "onnxruntime"


@dataclass(frozen=True)
class Engine:
    outputs: Tensors
    """The results of a first run."""
    infer: Callable[[], object]
    """Runs again on the same inputs, with as little Python around it as the engine allows."""
    prepare: Callable[[], object] = lambda: None
    """Runs before each `infer`, and is not timed."""


def _opweave(artifact: Path, inputs: Tensors, threads: int) -> Engine:
    # The model and the context last as long as the worker process does.
    context = Context(Model(artifact), threads)
    return Engine(context.run(inputs), context.prepare(context.views(inputs)))


def opweave_between(other: Tensors, artifact: Path, inputs: Tensors, threads: int) -> Engine:
    """Each run follows one on the `other` inputs, so that it finds the shapes changed."""
    context = Context(Model(artifact), threads)
    infer, prepare = (context.prepare(context.views(tensors)) for tensors in (inputs, other))
    return Engine(context.run(inputs), infer, prepare)


def generating(engine: str, model: Path, threads: int) -> Engine:
    """A run is a whole text, with a call of the model for each token."""
    step = Context(Model(model), threads).run if engine == OURS else _session(model, threads)
    return Engine(generate(step), lambda: generate(step))


def _session(model: Path, threads: int, **entries: str) -> Callable[[Tensors], Tensors]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    for key, value in entries.items():
        options.add_session_config_entry(f"session.{key}", value)
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _onnxruntime(model: Path, inputs: Tensors, threads: int, **entries: str) -> Engine:
    run = _session(model, threads, **entries)
    return Engine(run(inputs), lambda: run(inputs))


def _openvino(model: Path, inputs: Tensors, threads: int, **hints: str) -> Engine:
    # The package imports its model converter if it can, and that import sends telemetry.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # It would pick bf16 where the CPU has it.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        **hints,
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    # A port has several names where nodes were merged.
    outputs = {name: array for port, array in request.infer(inputs).items() for name in port.names}
    return Engine(outputs, lambda: request.infer(share_outputs=True))


def _compiler(name: str, model: Path, inputs: Tensors, threads: int) -> Engine:
    run = COMPILERS[name](model, inputs, threads)
    return Engine(named_outputs(model, run()), run)


# A peer is imported only inside its own worker, so that no two engines share a process.
# Keywords after the model, the inputs and the threads are a peer's own settings.
ENGINES: dict[str, Callable[..., Engine]] = {
    OURS: _opweave,
    BASELINE: _onnxruntime,
    "openvino": _openvino,
    **{name: functools.partial(_compiler, name) for name in COMPILERS},
}
DEFAULT_PEERS = [BASELINE, "openvino"]
PEERS = [name for name in ENGINES if name != OURS]
