"""Packs an archive that tests and times the GPU targets on a machine with only a driver, NumPy and
PyTorch. There, unpack it and run `python gpu-check/run.py`."""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import torch

from gpu_check import store
from gpu_check.cases import CASES
from harness.paths import OPWEAVE, ROOT, RUNTIME_LIBRARY
from harness.reference import Reference

MAX_ARCHIVE_BYTES = 60_000_000
RUNNER_FILES = {
    "gpu_check": ("__init__", "cases", "networks", "runner", "store", "timing"),
    "harness": ("__init__", "accuracy", "paths", "runtime", "tensors"),
}
LAUNCHER = """import os, sys
here = os.path.dirname(os.path.abspath(__file__))
os.environ["OPWEAVE_BUILD_DIR"] = here
sys.path.insert(0, os.path.join(here, "utils"))
if __name__ == "__main__":
    from gpu_check.runner import main
    main()
"""


def pack_case(name: str, scratch: Path, folder: Path) -> None:
    case, model, artifact = CASES[name], scratch / f"{name}.onnx", scratch / "artifact.so"
    inputs = case.sample_inputs()
    torch.onnx.export(
        case.build().eval(),
        tuple(map(torch.from_numpy, inputs.values())),
        str(model),
        input_names=list(inputs),
        output_names=["y"],
        dynamo=False,
    )
    if case.kind == "network":
        tensors = inputs | Reference(model).run(inputs)
        np.savez(folder / f"{name}.npz", allow_pickle=False, **tensors)
    for variant in case.variants:
        command = [str(OPWEAVE), "compile", str(model), "-o", str(artifact), *variant.options]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            sys.exit(f"{name} does not compile for {variant.name}:\n{result.stderr}")
        store.put(folder, f"{name}.{variant.name}", artifact.read_bytes())


def pack_runner(root: Path) -> None:
    for package, modules in RUNNER_FILES.items():
        (root / "utils" / package).mkdir(parents=True)
        for module in modules:
            shutil.copy(ROOT / "utils" / package / f"{module}.py", root / "utils" / package)
    (root / "lib").mkdir()
    shutil.copy(RUNTIME_LIBRARY, root / "lib")
    (root / "run.py").write_text(LAUNCHER)


def main() -> None:
    parser = argparse.ArgumentParser("utils/gpu-check", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.tar.gz"))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    if not arguments.output.parent.is_dir():
        parser.error(f"--output: there is no folder {arguments.output.parent}")

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "gpu-check")
        (root / "cases").mkdir(parents=True)
        for name in arguments.cases:
            print(f"Compiling {name}", file=sys.stderr)
            pack_case(name, Path(scratch), root / "cases")
        pack_runner(root)
        with tarfile.open(arguments.output, "w:gz", compresslevel=6) as archive:
            archive.add(root, root.name)
    size = arguments.output.stat().st_size
    print(f"{arguments.output}: {size / 1e6:.1f} MB")
    if size > MAX_ARCHIVE_BYTES:
        sys.exit(f"That is over {MAX_ARCHIVE_BYTES / 1e6:.0f} MB; split the cases with --cases")


if __name__ == "__main__":
    main()
