"""Drives the `opweave` command as a user would."""

import json
import os
import re
import subprocess

import numpy as np
import onnx
import pytest

import aarch64
from gpu_drivers import COMPLAINT
from harness.paths import OPWEAVE

ERROR_PREFIX = "opweave: error: "
NOTES = re.compile(r"\A(opweave: note: .*\n)*")
RUNNERS = ("run", "bench", "verify")
TIMEOUT_SECONDS = 300


class Cli:
    """Works in one folder, so that tests can name files plainly."""

    def __init__(self, folder, launcher=()):
        self.folder = folder
        self.launcher = launcher

    def capped(self, **limits):
        """Runs under limits such as `fsize`, by the names that prlimit gives them."""
        if "ASAN_OPTIONS" in os.environ:
            # Its shadow memory counts as data.
            limits.pop("data", None)
        return Cli(self.folder, ["prlimit", *(f"--{key}={limits[key]}" for key in limits)])

    def call(self, *arguments):
        if arguments and arguments[0] in RUNNERS and aarch64.is_chosen_by(arguments):
            pytest.skip("the command cannot run AArch64 code")
        return subprocess.run(
            [*self.launcher, OPWEAVE, *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )

    def succeed(self, *arguments):
        """Returns what the command printed."""
        result = self.call(*arguments)
        assert result.returncode == 0, f"status {result.returncode}: {result.stderr}"
        assert COMPLAINT.findall(result.stdout + result.stderr) == []
        return result.stdout

    def fail(self, *arguments):
        """Returns the message, which must come in the form that all errors share."""
        result = self.call(*arguments)
        assert result.returncode == 1, f"status {result.returncode}: {result.stderr}"
        assert COMPLAINT.findall(result.stdout + result.stderr) == []
        message = NOTES.sub("", result.stderr)
        assert message.startswith(ERROR_PREFIX), result.stderr
        return message

    def save_model(self, graph, name="model.onnx"):
        onnx.save(graph.model(), self.folder / name)
        return self.folder / name

    def save_inputs(self, inputs):
        np.savez(self.folder / "inputs.npz", **inputs)
        return self.folder / "inputs.npz"

    def compile(self, model, *options):
        self.succeed("compile", model, "-o", "model.so", *options)
        return self.folder / "model.so"

    def inspect(self, subject, *options):
        return json.loads(self.succeed("inspect", subject, "--json", *options))

    def kernel_count(self, model, *options):
        report = self.succeed("bench", model, "--profile", "--json", "--seconds", 0, *options)
        return len(json.loads(report)["kernels"])

    def run(self, model, inputs, *options):
        if aarch64.is_chosen_by(options):
            model = self.compile(model, *options)
        if aarch64.is_artifact(self.folder / model):
            return aarch64.run(self.folder / model, inputs)
        return self.run_with(model, "--inputs", self.save_inputs(inputs), *options)

    def run_with(self, model, *options):
        """Returns the outputs of a run whose inputs the options give."""
        outputs = self.folder / "outputs.npz"
        outputs.unlink(missing_ok=True)
        self.succeed("run", model, "--outputs", outputs, *options)
        return load_tensors(outputs)


def load_tensors(path):
    with np.load(path) as archive:
        return dict(archive)
