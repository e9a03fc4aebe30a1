"""The manual's whole graphs and definitions files work as printed."""

import json
import re

import pytest

from harness.paths import BUILD, ROOT
from json_files import GRAPH_SCHEMA
from native_builds import succeed

BLOCK = re.compile(r"^ *```json\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# Strings are matched too, so that slashes inside one start no comment.
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks_with(key, page):
    return [block for block in BLOCK.findall(page.read_text()) if f'"{key}"' in block]


GRAPHS = [
    pytest.param(page, block, id=f"{page.stem}-{index}")
    for page in PAGES
    for index, block in enumerate(blocks_with("opweave_graph", page))
]
PAGES_WITH_DEFINITIONS = [page for page in PAGES if blocks_with("format_version", page)]


def definitions_options(cli, page):
    options = []
    for index, block in enumerate(blocks_with("format_version", page)):
        path = cli.folder / f"definitions{index}.json"
        path.write_text(block)
        options += ["--definitions", path]
    return options


def test_the_manual_has_both_kinds_of_example():
    assert GRAPHS
    assert PAGES_WITH_DEFINITIONS


@pytest.mark.parametrize(("page", "graph"), GRAPHS)
def test_graph_fits_the_schema_and_runs(cli, page, graph):
    GRAPH_SCHEMA.validate(json.loads(STRING_OR_COMMENT.sub(r"\1", graph)))
    (cli.folder / "graph.json").write_text(graph)
    assert " ok\n" in cli.succeed("verify", "graph.json", *definitions_options(cli, page))


@pytest.mark.parametrize("page", PAGES_WITH_DEFINITIONS, ids=lambda page: page.stem)
def test_definitions_add_operators(cli, page):
    extended = cli.succeed("ops", "list", *definitions_options(cli, page))
    assert len(extended.splitlines()) > len(cli.succeed("ops", "list").splitlines())


@pytest.mark.skipif(BUILD != ROOT / "build", reason="the tutorial uses the checkout's own build")
def test_the_tutorial_runs_as_printed(tmp_path):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    lines = succeed("env", f"TMPDIR={tmp_path}", "bash", "-ec", script, cwd=ROOT).splitlines()
    assert lines[-1].startswith(f"class {int(lines[-2])}, ")
