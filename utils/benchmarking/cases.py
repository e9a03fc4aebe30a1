"""What gets timed: a model, and the inputs to run it on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from harness import zoo
from harness.graph import feed
from harness.tensors import Tensors

TWINS = {f"{name}.channels_last": name for name in zoo.CHANNELS_LAST_TWINS}
ZOO_NAMES = (*zoo.CLASSIFIERS, *TWINS, "minilm", "bert_base")
DEFAULT_NAMES = ("resnet18", "resnet50", "mobilenet_v2", "mobilenet_v3", "minilm")
SEQUENCE_LENGTHS = (32, 128)


@dataclass(frozen=True)
class Workload:
    """A model that is compiled once, and timed on each named set of inputs."""

    path: Path
    cases: dict[str, Tensors]
    caveat: str = ""


def load_workload(name_or_path: str, exporter: str, sizes: dict[str, int]) -> Workload:
    if name_or_path in zoo.CLASSIFIERS:
        model = zoo.classifier(name_or_path, exporter)
        return Workload(model.path, {name_or_path: zoo.image_inputs()}, model.caveat)
    if name_or_path in TWINS:
        model = zoo.channels_last_twin(TWINS[name_or_path])
        return Workload(model.path, {name_or_path: zoo.channels_last_inputs()}, model.caveat)
    if name_or_path == "bert_base":
        cases = {f"bert_base, {zoo.BERT_TOKENS} tokens": zoo.token_inputs(zoo.BERT_TOKENS)}
        return Workload(zoo.bert_base(exporter).path, cases)
    if name_or_path == "minilm":
        cases = {f"minilm, {n} tokens": zoo.token_inputs(n) for n in SEQUENCE_LENGTHS}
        return Workload(zoo.minilm().path, cases)
    path = Path(name_or_path)
    return Workload(path, {path.stem: _made_up_inputs(path, sizes)})


def _made_up_inputs(path: Path, sizes: dict[str, int]) -> Tensors:
    """Random floats. Other types get ones, which serve as masks and, nearly always, as indices."""
    graph = onnx.load(path, load_external_data=False).graph
    initializers = {initializer.name for initializer in graph.initializer}
    rng = np.random.default_rng(0)
    inputs = {}
    for port in graph.input:
        if port.name in initializers:
            continue
        tensor = port.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [
            d.dim_value if d.dim_value > 0 else sizes.get(d.dim_param, 1) for d in tensor.shape.dim
        ]
        random = feed(*shape, dtype=dtype, low=-1, high=1)
        inputs[port.name] = random.sample(rng, {}) if dtype.kind == "f" else np.ones(shape, dtype)
    return inputs
