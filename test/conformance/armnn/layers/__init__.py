"""Importing this registers every trial."""

from . import compute_library, detection, elements, lstm, movement, network, quantized

__all__ = ["compute_library", "detection", "elements", "lstm", "movement", "network", "quantized"]
