"""The Ray Data example, on a cluster that the test starts."""

import numpy as np
import pytest

from environment import needs_two_cores
from harness.accuracy import violations
from harness.graph import Graph, feed, weights
from harness.paths import ROOT
from harness.reference import Reference
from opweave_cli import load_tensors
from python_process import run_script

pytest.importorskip("ray.data")


@pytest.fixture
def offline_ray(tmp_path, monkeypatch):
    """Keeps Ray on the loopback address, where it neither reports usage nor looks for a cloud."""
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_ADDRESS", "local")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")


@needs_two_cores
@pytest.mark.usefixtures("offline_ray")
def test_batch_inference(cli, installed_package):
    graph = Graph()
    x = graph.op("Conv", graph.add(feed("batch", 3, 16, 16), name="image"), weights(8, 3, 3, 3))
    scores = graph.op("Flatten", graph.op("GlobalAveragePool", graph.op("Relu", x)), name="scores")
    best = graph.op("ArgMax", scores, axis=1, keepdims=0, name="best")
    model = cli.save_model(graph.returning(scores, best))
    inputs = graph.sample_inputs(batch=301)
    example = ROOT / "examples" / "ray" / "batch_inference.py"
    arguments = [example, model, cli.save_inputs(inputs), "outputs.npz"]
    run_script(arguments, cli.folder, installed_package)
    outputs = load_tensors(cli.folder / "outputs.npz")
    assert violations(outputs, Reference(model).run(inputs)) == []
    assert np.unique(outputs["scores"], axis=0).shape == (301, 8)
