"""The kernels in an artifact for a GPU, and what the vendors' own tools say about them."""

import ctypes
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path="/usr/local/cuda/bin")
SPIRV_VAL = shutil.which("spirv-val")
_TARGETS = ("vulkan", "cuda")


class _Table(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("size", ctypes.c_size_t)]


class _Kernel(ctypes.Structure):
    _fields_ = [
        ("code", _Table),
        ("entry", ctypes.c_char_p),
        ("threads", ctypes.c_int64),
        ("shared_bytes", ctypes.c_int64),
    ]


class _Program(ctypes.Structure):
    """The start of `DeviceProgram` in DeviceProgram.h."""

    _fields_ = [
        ("api", ctypes.c_int64),
        ("architecture", ctypes.c_char_p),
        ("subgroup_size", ctypes.c_int64),
        ("features", _Table),
        ("kernels", _Table),
    ]


@dataclass(frozen=True)
class Kernel:
    entry: str
    code: bytes
    """SPIR-V or PTX."""
    threads: int
    shared_bytes: int


@dataclass(frozen=True)
class DeviceCode:
    target: str
    architecture: str
    features: list[str]
    kernels: list[Kernel]

    def violations(self, allow_spills: bool = False) -> list[str]:
        """A line for each kernel that spirv-val or ptxas rejects, or that spills registers."""
        lines = []
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "kernel"
            for kernel in self.kernels:
                path.write_bytes(kernel.code)
                result = subprocess.run(self._command(path), capture_output=True, text=True)
                report = result.stdout + result.stderr
                spills = re.search(r"\b[1-9]\d* bytes (spill|stack)", report)
                if result.returncode or (spills and not allow_spills):
                    lines.append(f"{kernel.entry}: {report.strip()}")
        return lines

    def _command(self, path: Path) -> list[str]:
        if self.target == "vulkan":
            return [SPIRV_VAL or "spirv-val", "--target-env", "vulkan1.2", str(path)]
        return [PTXAS or "ptxas", "-v", "-arch", self.architecture, str(path), "-o", f"{path}.bin"]


def read_device_code(artifact: Path) -> DeviceCode:
    # The loader would take a new file at a path that it has seen for the old one.
    with tempfile.TemporaryDirectory() as folder:
        library = ctypes.CDLL(str(shutil.copy(artifact, folder)))
    program = _Program.in_dll(library, "opweave_device_program")
    features = (ctypes.c_char_p * program.features.size).from_address(program.features.data or 0)
    kernels = (_Kernel * program.kernels.size).from_address(program.kernels.data or 0)
    return DeviceCode(
        _TARGETS[program.api],
        program.architecture.decode(),
        [name.decode() for name in features],
        [
            Kernel(
                kernel.entry.decode(),
                ctypes.string_at(kernel.code.data, kernel.code.size),
                kernel.threads,
                kernel.shared_bytes,
            )
            for kernel in kernels
        ],
    )
