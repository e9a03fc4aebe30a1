"""The page that `report` writes."""

import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from harness.graph import Graph, feed, weights

AWKWARD_NAMES = [
    "</script><b>x</b>",
    "<!--<script>",
    'it\'s "so" &amp; \\',
    "{{facts}}",
    "名前\u2028",
]

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium")


class Page(HTMLParser):
    """Each element's tag and attributes, and the text that follows its start."""

    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, data):
        if self.elements:
            self.elements[-1]["text"] += data

    def where(self, key, value):
        return [each for each in self.elements if value in each.get(key, "").split()]

    @property
    def facts(self):
        return json.loads(self.where("id", "facts")[0]["text"])


def report(cli, model, *options):
    cli.succeed("report", model, "-o", "report.html", *options)
    return Page((cli.folder / "report.html").read_text())


def in_browser(cli, fragment=""):
    """The report once its scripts have run."""
    address = (cli.folder / "report.html").as_uri() + fragment
    # Chromium's sandbox does not start as root, which tests in containers run as.
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--window-size=1400,900"]
    options += ["--disable-background-networking", "--disable-component-update"]
    options += [f"--user-data-dir={cli.folder / 'profile'}", "--enable-logging=stderr"]
    result = subprocess.run(
        ["chromium", *options, "--dump-dom", address], capture_output=True, text=True, timeout=120
    )
    assert [line for line in result.stderr.splitlines() if ":CONSOLE" in line] == []
    return Page(result.stdout)


@pytest.fixture
def awkward_model(cli):
    graph = Graph()
    x = graph.add(feed(4, 4), name="<i>input")
    for name in [*AWKWARD_NAMES, "not-utf8"]:
        x = graph.op("MatMul", x, weights(4, 4), name=name)
    path = cli.save_model(graph.returning(x))
    path.write_bytes(path.read_bytes().replace(b"not-utf8", b"not\xff\xfetf8"))
    return path


def test_page_holds_the_facts_of_inspect(cli, model):
    facts = json.loads(cli.succeed("inspect", model, "--json", "--dim", "batch=3"))
    assert report(cli, model, "--dim", "batch=3").facts == facts


def test_page_refers_to_nothing_outside(cli, model):
    page = report(cli, model)
    assert [each for each in page.elements if {"src", "href"} & each.keys()] == []
    assert not re.search(r"https?:|url\(|@import", (cli.folder / "report.html").read_text())


def test_profile_times_each_kernel_on_the_inputs(cli, model, inputs):
    options = ["--profile", "--seconds", 0, "--threads", 1, "--inputs", cli.save_inputs(inputs)]
    facts = report(cli, model, *options).facts
    assert facts["sizes"] == {"batch": 5}
    assert facts["roofline"]["threads"] == 1
    assert {kernel["median_ms"] > 0 for kernel in facts["kernels"]} == {True}


def test_names_stay_text(cli, awkward_model):
    page = report(cli, awkward_model)
    names = [*AWKWARD_NAMES, "not\ufffd\ufffdtf8"]
    assert [k["node_list"] for k in page.facts["kernels"]] == [[f"MatMul '{n}'"] for n in names]
    assert len(page.where("tag", "script")) == 2


def test_failure_keeps_the_old_page(cli, model):
    (cli.folder / "report.html").write_text("old")
    cli.fail("report", model, "-o", "report.html", "--dim", "rows=2")
    assert [path.read_text() for path in cli.folder.glob("report.html*")] == ["old"]


def test_bad_paths_are_refused(cli, model, artifact):
    assert "replace the model" in cli.fail("report", model, "-o", model)
    assert "absent" in cli.fail("report", model, "-o", "absent/report.html")
    assert "needs the model" in cli.fail("report", artifact, "-o", "report.html")


@needs_chromium
def test_browser_draws_each_kernel_and_name(cli, awkward_model):
    count = len(report(cli, awkward_model, "--profile", "--seconds", 0).facts["kernels"])
    page = in_browser(cli, "#1")

    assert len(page.where("class", "kernel")) == len(page.where("tag", "circle")) == count
    shown = {each["text"] for each in page.where("tag", "tspan")}
    assert shown >= {*AWKWARD_NAMES, "<i>input"}
    assert page.where("tag", "i") == []
    picked = [each for each in page.where("class", "picked") if "data-unit" in each]
    assert {each["data-unit"] for each in picked} == {"1"}
    assert {each["tag"] for each in picked} >= {"g", "circle", "rect", "tr"}
