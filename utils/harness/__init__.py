"""What the scripts and the Python tests share: models, the reference and the C API's binding."""

import os

# ONNX Runtime reads this as it loads, and would otherwise upload usage events.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
