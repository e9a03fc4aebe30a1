"""The compile cache, through the command line and Python."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import opweave
from environment import needs_haswell
from harness.accuracy import violations
from harness.graph import Graph, constant, feed

ONES = {"x": np.ones(100, np.float32)}


class Cache:
    def __init__(self, folder):
        self.folder = folder

    def entries(self):
        """By name, each with what tells one file from another that replaced it."""
        return {path.name: path.stat().st_ino for path in self.folder.glob("*")}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("OPWEAVE_CACHE_MB")
    monkeypatch.delenv("OPWEAVE_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    return Cache(tmp_path / "caches" / "opweave")


def adding(value, size=100):
    graph = Graph()
    x = graph.add(feed(size), name="x")
    return graph.returning(graph.op("Add", x, constant(np.full(size, value)), name="y")).model()


def test_run_and_bench_reuse_an_artifact_wherever_the_model_lies(
    cli, cache, model, inputs, expected
):
    cli.run(model, inputs)
    first = cache.entries()
    assert len(first) == 1
    moved = model.rename(model.with_name("moved.onnx"))
    assert violations(cli.run(moved, inputs, "--threads", 1), expected) == []
    cli.succeed("bench", moved, "--seconds", 0)
    assert cache.entries() == first


def test_a_hit_runs_the_stored_artifact(cache):
    opweave.compile(adding(1))
    (entry,) = cache.folder.iterdir()
    opweave.compile(adding(2), cache=False).save(entry)
    entry.chmod(0o600)
    assert opweave.compile(adding(1)).run(ONES)["y"][0] == 3


def test_it_can_be_turned_off_and_verify_never_uses_it(cli, cache, model, inputs, monkeypatch):
    cli.run(model, inputs, "--no-cache")
    cli.succeed("verify", model)
    opweave.compile(model, cache=False)
    monkeypatch.setenv("OPWEAVE_CACHE_MB", "0")
    cli.run(model, inputs)
    assert not cache.folder.exists()
    monkeypatch.setenv("OPWEAVE_CACHE_MB", "1G")
    assert "OPWEAVE_CACHE_MB is '1G'" in cli.fail("bench", model)


def test_external_data_is_part_of_the_key(cache, tmp_path):
    path, data = tmp_path / "model.onnx", tmp_path / "data"
    onnx.save(adding(1), path, save_as_external_data=True, location="data", size_threshold=0)
    assert opweave.compile(path).run(ONES)["y"][-1] == 2
    before = data.stat()
    data.write_bytes(data.read_bytes()[:-4] + np.float32(7).tobytes())
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert opweave.compile(path).run(ONES)["y"][-1] == 8


def test_definitions_are_part_of_the_key(cache, tmp_path):
    for formula, result in [("a + 2 * b", 3), ("a + 3 * b", 4)]:
        add = {"name": "Add", "operands": ["a", "b"], "results": ["y"], "formula": formula}
        path = tmp_path / "add.json"
        path.write_text(json.dumps({"format_version": 1, "dialect": "onnx", "operators": [add]}))
        assert opweave.compile(adding(1), definitions=[path]).run(ONES)["y"][0] == result


@needs_haswell
def test_options_are_part_of_the_key(cache, model):
    variants = [
        {},
        {"cpu": "haswell"},
        {"dims": {"batch": 2}},
        {"shapes": {"features": [3, 19]}},
        {"gradients": ["offset"]},
        {"layouts": {"scores": "ba"}},
        {"disable": ["fuse-ops"]},
        {"force_layout": "nhwc"},
        {"strict_math": True},
    ]
    for options in variants:
        opweave.compile(model, **options)
    assert len(cache.entries()) == len(variants)


def test_the_build_of_the_compiler_is_part_of_the_key(cli, cache, model, inputs):
    """The two programs hold the same code, and differ in their build IDs."""
    cli.run(model, inputs)
    opweave.compile(model)
    assert len(cache.entries()) == 2


def test_the_least_recently_used_go_first(cache, monkeypatch):
    """Two artifacts fit in the limit, and three do not."""
    monkeypatch.setenv("OPWEAVE_CACHE_MB", "1")

    def use(value, size=100_000):
        before = cache.entries().keys()
        opweave.compile(adding(value, size))
        return cache.entries().keys() - before

    first = use(1)
    (cache.folder / "notes.so").write_bytes(bytes(2 << 20))
    use(2)
    assert use(1) == set()
    third = use(3)
    assert use(4, size=300_000) == set()
    assert cache.entries().keys() == first | third | {"notes.so"}


def test_processes_share_it(cli, cache, model, inputs, expected):
    archive = cli.save_inputs(inputs)

    def run(index):
        cli.succeed("run", model, "--inputs", archive, "--outputs", f"{index}.npz")
        return violations(dict(np.load(cli.folder / f"{index}.npz")), expected)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(4))) == [[]] * 4
    assert len(cache.entries()) == 1


def test_a_damaged_or_exposed_entry_is_replaced(cache):
    opweave.compile(adding(1))
    (entry,) = cache.folder.iterdir()
    whole = entry.read_bytes()
    for contents, mode in [(b"", 0o600), (whole[:-100], 0o600), (whole, 0o666)]:
        entry.write_bytes(contents)
        entry.chmod(mode)
        assert opweave.compile(adding(1)).run(ONES)["y"][0] == 2
        assert (entry.stat().st_size, stat.S_IMODE(entry.stat().st_mode)) == (len(whole), 0o600)


def test_it_is_private_or_else_unused(cli, cache, model, monkeypatch):
    opweave.compile(model)
    assert stat.S_IMODE(cache.folder.stat().st_mode) == 0o700
    before = cache.entries()
    cache.folder.chmod(0o777)
    with pytest.warns(RuntimeWarning, match="other users can write to it"):
        assert opweave.compile(adding(1)).run(ONES)["y"][0] == 2
    assert cache.entries() == before
    monkeypatch.setenv("OPWEAVE_CACHE_DIR", str(model / "below_a_file"))
    result = cli.call("bench", model, "--seconds", 0)
    assert result.returncode == 0
    assert "note: cannot use the compile cache" in result.stderr
