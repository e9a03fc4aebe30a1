"""`opweave compile -o model.o --header model.h`."""

import pytest

import aarch64
from environment import IS_X86
from harness.graph import Graph, feed
from harness.paths import ROOT, RUNTIME_LIBRARY
from native_builds import CC, succeed

PRELUDE = """
#include <stdio.h>
static float run(const opweave_object *object, float x) {
  opweave_model *model;
  opweave_context *context;
  opweave_tensor input = {OPWEAVE_FLOAT32, 0, NULL, &x}, output;
  if (opweave_model_from_object(object, &model) || opweave_context_create(model, 0, &context) ||
      opweave_run(context, &input, 1, &output, 1))
    return printf("%s", opweave_last_error());
  return *(const float *)output.data;
}
"""


def scaling(factor, name="x"):
    graph = Graph()
    return graph.returning(graph.op("Mul", graph.add(feed(), name=name), factor))


def build(cli, names, statements, *options):
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    (cli.folder / "main.c").write_text(f"{includes}{PRELUDE}int main(void) {{ {statements} }}\n")
    flags = ["-std=c99", "-pedantic", "-Werror", f"-I{ROOT / 'include'}", *options]
    succeed(CC, "main.c", *(f"{name}.o" for name in names), *flags, "-o", "main", cwd=cli.folder)
    return cli.folder / "main"


def output_of(cli, names, statements):
    return succeed(
        build(cli, names, statements, RUNTIME_LIBRARY, f"-Wl,-rpath,{RUNTIME_LIBRARY.parent}")
    )


def compile_object(cli, graph, name, *options):
    model = cli.save_model(graph)
    cli.succeed("compile", model, "-o", f"{name}.o", "--header", f"{name}.h", *options)


def test_models_in_one_program_keep_apart(cli):
    compile_object(cli, scaling(2.0), "my-net")
    compile_object(cli, scaling(3.0), "other", "--name", "triple")
    compile_object(cli, scaling(4.0), "fat", *(["--cpu=x86-64,x86-64-v3,x86-64-v4"] * IS_X86))
    calls = "run(&my_net_object, 5), run(&triple_object, 5), run(&fat_object, 5)"
    printed = output_of(cli, ["my-net", "other", "fat"], f'printf("%g %g %g", {calls});')
    assert printed == "10 15 20"
    symbols = succeed("llvm-nm-22", "--extern-only", "-j", cli.folder / "fat.o").split()
    assert [name for name in symbols if not name.startswith("fat_object.")] == ["fat_object"]


def test_an_object_can_be_for_a_gpu(cli, gpu):
    compile_object(cli, scaling(2.0), "net", *gpu)
    assert output_of(cli, ["net"], 'printf("%g", run(&net_object, 5));').endswith("10")


def test_an_object_can_be_for_aarch64(cli):
    compile_object(cli, scaling(2.0), "net", *aarch64.OPTIONS)
    library = aarch64.runner().parent / "opweave" / "lib" / RUNTIME_LIBRARY.name
    cross = ["--target=aarch64-linux-gnu", "-fuse-ld=lld", library, f"-Wl,-rpath,{library.parent}"]
    program = build(cli, ["net"], 'printf("%g", run(&net_object, 5));', *cross)
    assert succeed(*aarch64.emulator(), program) == "10"


def test_names_stay_text_in_the_header(cli):
    name = 'a"b\\ */ ??/\n#error é1 %s'
    compile_object(cli, scaling(2.0, name), "net")
    assert output_of(cli, ["net"], "fputs(NET_INPUT_0_NAME, stdout);") == name


def test_the_header_describes_the_ports(cli, dense_layer):
    compile_object(cli, dense_layer, "net")
    statements = """const long shape[NET_OUTPUT_0_RANK] = NET_OUTPUT_0_SHAPE;
        printf("[%d, %d, %ld, %ld, %d]", NET_INPUT_COUNT, NET_OUTPUT_COUNT, shape[0], shape[1],
               NET_OUTPUT_1_TYPE == OPWEAVE_INT64);"""
    assert output_of(cli, ["net"], statements) == "[2, 2, -1, 23, 1]"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "net.so", "--header", "net.h"], "are for an object"),
        (["-o", "3d.o", "--header", "net.h"], "'3d' cannot start a name in C"),
        (["-o", "net.o", "--name", "a;b"], "'a;b' cannot start a name in C"),
        (["-o", "net.o", "--header", "./net.o"], "would replace the object"),
        (["-o", "net.o", "--header", "model.onnx"], "would replace the model"),
        (["-o", "net.o", "--header", "absent/net.h"], "absent/net.h: cannot write"),
    ],
)
def test_a_refusal_writes_nothing(cli, model, options, message):
    assert message in cli.fail("compile", model, *options)
    assert list(cli.folder.iterdir()) == [model]
