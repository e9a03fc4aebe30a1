"""Tests and times the GPU targets on a machine that has only a driver, NumPy and PyTorch."""
