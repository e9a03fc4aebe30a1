"""Runs Python code in a process of its own. `opweave` comes from the folder `packages`."""

import os
import re
import subprocess
import sys

from harness.paths import PYTHON_PACKAGES, ROOT
from opweave_cli import TIMEOUT_SECONDS


def run_script(arguments, folder, packages):
    """Returns what it printed."""
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(packages)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, f"status {result.returncode}: {result.stderr}"
    return result.stdout


def run_python(source, folder, packages=PYTHON_PACKAGES):
    (folder / "script.py").write_text(source)
    return run_script(["script.py"], folder, packages)


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
