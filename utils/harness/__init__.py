"""What the scripts and the Python tests share: models, the reference and the C API's binding."""

import os
import sys

from harness.paths import PYTHON_PACKAGES

# ONNX Runtime reads this as it loads, and would otherwise upload usage events.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Tests and benchmarks really compile, and leave nothing in the user's cache.
os.environ["OPWEAVE_CACHE_MB"] = "0"
sys.path.insert(0, str(PYTHON_PACKAGES))
