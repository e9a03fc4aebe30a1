"""The installed package, and the manual's examples built against it."""

import os
import re
import shutil

import numpy as np
import pytest

from example_model import residual_cnn
from harness.accuracy import violations
from harness.graph import Graph, feed
from harness.paths import BUILD, ROOT, RUNTIME_LIBRARY
from harness.reference import Reference
from native_builds import CC, build_project, needed_by, succeed

EXAMPLES = ROOT / "examples"
MAX_RUNTIME_BYTES = 300_000
SYSTEM_LIBRARIES = re.compile(r"(libc|libm|libpthread|libdl|ld-linux[-\w]*)\.so\.\d")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after it is installed, so no file in it can depend on where it is."""
    folder = tmp_path_factory.mktemp("installed")
    for component in ("runtime", "compiler"):
        succeed("cmake", "--install", BUILD, "--prefix", folder / "a", "--component", component)
    yield (folder / "a").rename(folder / "b")
    shutil.rmtree(folder)


@pytest.fixture
def example(prefix, tmp_path):
    def build(name, *options):
        source = prefix / "share" / "doc" / "opweave" / "examples" / name
        return build_project(source, tmp_path / name, f"-DCMAKE_PREFIX_PATH={prefix}", *options)

    return build


class Classifier:
    """A network, an image for it, and what the C examples must print."""

    def __init__(self, cli):
        graph = residual_cnn((1, 3, 20, 20), (8, 16))
        self.model, self.image = cli.save_model(graph), cli.folder / "image.raw"
        inputs = graph.sample_inputs()
        inputs["image"].tofile(self.image)
        self.scores = Reference(self.model).run(inputs)["probabilities"]

    def compile_with(self, opweave):
        artifact = self.model.with_suffix(".so")
        succeed(opweave, "compile", self.model, "-o", artifact)
        return artifact

    def check(self, printed):
        best, score = re.fullmatch(r"class (\d+), score (.*)\n", printed).groups()
        assert int(best) == self.scores.argmax()
        assert float(score) == pytest.approx(self.scores.max(), rel=1e-4)


@pytest.fixture
def classifier(cli):
    return Classifier(cli)


def test_c_example_with_cmake(prefix, example, classifier):
    artifact = classifier.compile_with(prefix / "bin" / "opweave")
    classifier.check(succeed(example("c") / "classify", artifact, classifier.image))


@pytest.mark.parametrize("linking", [[], ["--static"]], ids=["shared", "static"])
def test_c_example_with_pkg_config(prefix, classifier, tmp_path, linking):
    [description] = prefix.rglob("opweave.pc")
    flags = succeed("pkg-config", "--cflags", "--libs", *linking, description)
    program, libraries = tmp_path / "classify", description.parents[1]
    if linking:
        flags = flags.replace("-lopweave_runtime", "-l:libopweave_runtime.a")
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    succeed(CC, *strict, EXAMPLES / "c" / "classify.c", "-o", program, *flags.split())
    environment = os.environ | ({} if linking else {"LD_LIBRARY_PATH": str(libraries)})
    artifact = classifier.compile_with(prefix / "bin" / "opweave")
    classifier.check(succeed(program, artifact, classifier.image, env=environment))


def test_static_example(example):
    program = example("static") / "pipeline"
    assert succeed(program) == "score = 5\n"
    assert [name for name in needed_by(program) if "opweave" in name] == []


def test_cpp_example(example):
    assert succeed(example("cpp", "-DCMAKE_CXX_STANDARD=17") / "dense") == "4 -0.5\n"


def test_mlir_pass_example(cli, example):
    graph = Graph()
    graph.returning(graph.op("Mul", graph.op("Tanh", feed("n", 37)), 2.0, name="y"))
    artifact, inputs = cli.folder / "hard.so", graph.sample_inputs(n=3)
    succeed(example("mlir-pass") / "hard_tanh", cli.save_model(graph), artifact)
    assert violations(cli.run(artifact, inputs), {"y": np.clip(inputs["x0"], -1, 1) * 2}) == []


def test_nothing_installed_refers_to_the_checkout(prefix):
    for path in prefix.rglob("*"):
        if path.suffix in (".cmake", ".pc"):
            assert str(ROOT) not in path.read_text(), path
        elif path.suffix == ".so" or path.parent.name == "bin":
            assert str(BUILD) not in succeed("llvm-readelf-22", "--dynamic", path), path


def test_debian_packages(classifier, tmp_path):
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    [compiler], [runtime] = tmp_path.glob("opweave_*.deb"), tmp_path.glob("opweave-runtime_*.deb")
    assert re.fullmatch(r"libc6 \([^)]*\)\n", succeed("dpkg-deb", "--field", runtime, "Depends"))
    depends = succeed("dpkg-deb", "--field", compiler, "Depends")
    assert all(name in depends for name in ("opweave-runtime (= ", "libmlir-22", "libllvm22"))

    for package in (compiler, runtime):
        succeed("dpkg-deb", "--extract", package, tmp_path / "root")
    opweave = tmp_path / "root" / "usr" / "bin" / "opweave"
    assert " ok\n" in succeed(opweave, "verify", classifier.model)


def test_the_runtime_is_small_and_needs_only_the_c_library(tmp_path):
    succeed("llvm-strip-22", RUNTIME_LIBRARY, "-o", tmp_path / "stripped.so")
    assert (tmp_path / "stripped.so").stat().st_size < MAX_RUNTIME_BYTES
    assert [n for n in needed_by(RUNTIME_LIBRARY) if not SYSTEM_LIBRARIES.fullmatch(n)] == []


def test_the_runtime_exports_just_its_headers_functions():
    headers = "".join(path.read_text() for path in (ROOT / "include" / "opweave").glob("*.h"))
    declared = re.findall(r"^OPWEAVE_API [^(]*\b(opweave_\w+)\(", headers, re.MULTILINE)
    exported = succeed("llvm-nm-22", "--dynamic", "--defined-only", "-j", RUNTIME_LIBRARY)
    assert sorted(exported.split()) == sorted(declared)


def test_the_manual_quotes_the_examples():
    def lines_of(text):
        return [line.strip() for line in text.splitlines() if line.strip()]

    known = {line for path in EXAMPLES.rglob("*.*") for line in lines_of(path.read_text())}
    manual = (ROOT / "docs" / "embedding.md").read_text()
    blocks = re.findall(r"^```(?:c|cpp|cmake)\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    assert blocks
    assert [line for block in blocks for line in lines_of(block) if line not in known] == []
