"""Where the repository keeps its build products and its downloads."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPWEAVE_BUILD_DIR", ROOT / "build")).resolve()
OPWEAVE = BUILD / "bin" / "opweave"
RUNTIME_LIBRARY = BUILD / "lib" / "libopweave_runtime.so"
PYTHON_PACKAGES = BUILD / "python"
MODEL_CACHE = ROOT / ".cache" / "models"
