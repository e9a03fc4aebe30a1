"""The GPU kernels for scatter, scan and sort against NumPy, at sizes that take each schedule."""

import numpy as np
import pytest

from conformance.directml.scenario import Result
from harness.accuracy import violations
from json_files import graph_of, node, save_graph, tensor
