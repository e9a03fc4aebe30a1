"""The manual's Python examples and the command, from the package as it is installed."""

import onnx

from example_model import residual_cnn
from python_process import code_blocks, run_python, run_script


def test_examples(tmp_path, installed_package):
    """Each goes on from the one before, and its comments say what it prints."""
    onnx.save(residual_cnn((1, 3, 64, 64), (4, 8)).model(), tmp_path / "example.onnx")
    source = "".join(block for block in code_blocks("python.md", "python") if "torch" not in block)
    expected = [line.partition("  # ")[2] for line in source.splitlines() if "print(" in line]
    assert run_python(source, tmp_path, installed_package).splitlines() == expected
    assert len(expected) > 3


def test_the_package_carries_the_command(model, installed_package):
    printed = run_script(["-m", "opweave", "verify", model], model.parent, installed_package)
    assert printed.count(" ok\n") == 2
