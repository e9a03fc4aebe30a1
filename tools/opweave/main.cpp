#include "Commands.h"
#include "opweave/Compiler/Pipeline.h"
#include "opweave/Support/Files.h"

#include "llvm/Support/ErrorHandling.h"

#include <CLI/CLI.hpp>

#include <csignal>
#include <iostream>

namespace {

using namespace opweave::cli;

class CommandLine {
public:
  CommandLine() {
    app.require_subcommand(1);
    app.set_version_flag("--version", "opweave " OPWEAVE_VERSION);
    app.footer("Example:\n  opweave compile model.onnx -o model.so");

    CLI::App &compiling = add("compile", compile, "Compile a model to an artifact",
                              "model.onnx -o model.so --dim batch=1");
    compiling.add_option("-o,--output", options.output,
                         "The artifact, an object if it ends in .o, or the file for --emit");
    compiling.add_option("--header", options.header, "The C header to write for an object");
    compiling.add_option("--name", options.objectName,
                         "What an object's identifiers start with (default: its file's name)");
    compiling.add_option("--emit", options.emit, "Print a stage instead of making an artifact")
        ->check(CLI::IsMember({"front", "weave", "fused", "kernels", "llvm", "asm"}));

    CLI::App &running = addRunner("run", run, "Run a model or an artifact",
                                  "model.so --inputs in.npz --outputs out.npz");
    running.add_option("--outputs", options.outputArchive,
                       "The .npz to write; without it, a summary is printed");
    running.add_option("--output-folder", options.outputFolder,
                       "Where a DxDispatch model writes its files (default: here)");
    running.add_flag("--interpret", options.interpret, "Use the slow reference interpreter");

    CLI::App &timing = addRunner("bench", bench, "Time a model or an artifact",
                                 "model.onnx --threads 2 --profile");
    timing.add_flag("--profile", options.profile, "List each kernel's time, GFLOP/s and GB/s");
    timing.add_flag("--json", options.json, "Print JSON");
    addSeconds(timing);
    for (CLI::App *sub : {&running, &timing})
      sub->add_flag("!--no-cache", options.usesCache, "Neither read nor write the compile cache");

    CLI::App &verifying =
        addRunner("verify", verify, "Compare compiled results with the interpreter's",
                  "model.onnx --inputs in.npz");
    verifying.add_flag("--kernels", options.kernels, "Check every kernel too, and print a table");
    verifying
        .add_option("--reduce", options.reduced,
                    "If the model fails, write its smallest part that does, and that part's inputs")
        ->type_name("FILE.onnx")
        ->excludes("--kernels", "--gradients", "--layout");
    add("inspect", inspect, "List the kernels and memory of a model or an artifact",
        "model.onnx --dim batch=8")
        .add_flag("--json", options.json, "Print JSON");

    CLI::App &reporting = addRunner("report", report, "Show a model's kernels and memory on a page",
                                    "model.onnx -o report.html --profile");
    reporting.add_option("-o,--output", options.output, "The HTML file to write")->required();
    reporting.add_flag("--profile", options.profile, "Run the model, and time each kernel");
    addSeconds(reporting);

    add("check", check, "List a model's inputs, outputs and unsupported nodes", "model.onnx");
    addCommand(app, "devices", listDevices, "List the CPU and the GPUs", "--json")
        .add_flag("--json", options.json, "Print JSON");
    addOperatorCommands();
  }

  void dispatch(int argc, char **argv) {
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success &request) {
      app.exit(request);
    } catch (const CLI::ParseError &error) {
      std::vector<std::string> unknown = app.remaining();
      std::string cause = unknown.empty() ? error.what() : "'" + unknown[0] + "' is not a command";
      throw std::runtime_error(cause + "; see --help");
    }
  }

private:
  void addOperatorCommands() {
    CLI::App &ops = *app.add_subcommand("ops", "List, explain or import operator definitions");
    ops.require_subcommand(1)->footer("Example:\n  opweave ops list --dialect dml");

    CLI::App &listing =
        addCommand(ops, "list", listOperators, "List operators", "--dialect dml --json");
    listing.add_flag("--json", options.json, "Print JSON");
    CLI::App &showing = addCommand(ops, "show", showOperator, "Explain an operator", "dml.GEMM");
    showing.add_option("operator", options.op, "Its name")->required();
    for (CLI::App *sub : {&listing, &showing}) {
      sub->add_option("--dialect", options.dialect, "Only this dialect");
      addDefinitions(*sub);
    }

    CLI::App &importing =
        addCommand(ops, "import", importOperators, "Turn win32json metadata into definitions",
                   "DirectML.json --dialect dml -o dml.json");
    importing.add_option("metadata", options.model, "The metadata file")->required();
    importing.add_option("--dialect", options.dialect, "The dialect's name")->required();
    importing.add_option("-o,--output", options.output, "The definitions file to write")
        ->required();
    importing.add_option("--annotations", options.annotations,
                         "What the metadata cannot say (default: those for DirectML)");
  }

  void addSeconds(CLI::App &sub) {
    sub.add_option("--seconds", options.seconds, "How long to measure (default: 2)")
        ->check(CLI::Range(0.0, 3600.0));
  }

  void addDefinitions(CLI::App &sub) {
    addRepeatable(sub, "--definitions", options.definitions, "FILE.json",
                  "Load operator definitions");
    addRepeatable(sub, "--plugin", options.plugins, "FILE.so", "Load native operators");
  }

  CLI::App &addCommand(CLI::App &parent, const std::string &name, void (*command)(const Options &),
                       const std::string &description, const std::string &example) {
    CLI::App &sub = *parent.add_subcommand(name, description);
    sub.footer(std::string("Example:\n  opweave ") + (&parent == &app ? "" : "ops ") + name + " " +
               example);
    sub.callback([this, command] { command(options); });
    return sub;
  }

  CLI::App &add(const std::string &name, void (*command)(const Options &),
                const std::string &description, const std::string &example) {
    CLI::App &sub = addCommand(app, name, command, description, example);
    sub.add_option("model", options.model, "The model file")->required();
    sub.add_option("--target", options.target,
                   "The kind of device (default: cpu; cuda is unverified)")
        ->check(CLI::IsMember({"cpu", "vulkan", "cuda"}));
    sub.add_option(
        "--gpu-arch", options.gpuArchitecture,
        "sm_80 (default) or sm_90 for cuda; portable (default), nvidia or amd for vulkan");
    sub.add_option("--precision", options.precision,
                   "Of the factors in products: f32 (default), bf16, f16, or for cuda tf32");
    CLI::Option *cpu = sub.add_option(
        "--cpu", options.cpu,
        "The CPU to build for, such as haswell (default: this one); for compile, also a list");
    if (command != compile)
      cpu->check([](const std::string &names) {
        return names.find(',') == std::string::npos ? "" : "only `compile` takes several CPUs";
      });
    sub.add_option("--triple", options.triple,
                   "The system to build for, such as aarch64-linux-gnu (default: this one)");
    addRepeatable(sub, "--shape", options.shapes, "NAME=1x3x224x224", "Fix an input's shape");
    addRepeatable(sub, "--dim", options.dims, "NAME=SIZE", "Fix a named size");
    addRepeatable(sub, "--layout", options.layouts, "NAME=TAG[:TYPE[:nearest|down]]",
                  "Store an input or output in a layout such as nhwc");
    sub.add_option("--force-layout", options.forcedLayout,
                   "The layout between convolutions (default: each by its cost)")
        ->type_name("TAG");
    sub.add_option("--disable", options.disabled, "Turn off these rewrites")
        ->check(CLI::IsMember(opweave::rewriteNames()))
        ->delimiter(',')
        ->allow_extra_args(false);
    sub.add_flag("--strict-math", options.strictMath,
                 "Compute matmuls and convolutions by direct arithmetic only");
    addDefinitions(sub);
    sub.add_option("--gradients", options.gradients,
                   "Add the gradients of these inputs and weights")
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    return sub;
  }

  CLI::App &addRunner(const std::string &name, void (*command)(const Options &),
                      const std::string &description, const std::string &example) {
    CLI::App &sub = add(name, command, description, example);
    sub.add_option("--inputs", options.inputArchive, "An .npz whose keys are the inputs' names");
    addRepeatable(sub, "--input", options.inputFiles, "NAME=FILE.npy", "One input");
    sub.add_option("--threads", options.threads, "At most this many threads (default: all)")
        ->check(CLI::Range(1, 4096));
    sub.add_option("--device", options.device,
                   "An id from `opweave devices` (default: the target's best)");
    return sub;
  }

  static void addRepeatable(CLI::App &sub, const char *flag, std::vector<std::string> &values,
                            const char *form, const char *description) {
    sub.add_option(flag, values, description)->type_name(form)->allow_extra_args(false);
  }

  CLI::App app{"Opweave compiles neural networks to fast CPU and GPU code.", "opweave"};
  Options options;
};

/// LLVM would abort, and no exception may unwind through it.
[[noreturn]] void endForLackOfMemory() {
  std::fputs("opweave: error: there is not enough memory\n", stderr);
  std::_Exit(1);
}

} // namespace

int main(int argc, char **argv) try {
  opweave::removeFilesOnSignals();
  // Passing a limit on the size of files is then an error of the write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::set_new_handler(endForLackOfMemory);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { endForLackOfMemory(); });
  CommandLine().dispatch(argc, argv);
  if (std::fflush(stdout) != 0)
    throw std::runtime_error("cannot write to standard output");
  return 0;
} catch (const std::exception &error) {
  std::fflush(stdout);
  std::cerr << "opweave: error: " << error.what() << '\n';
  return 1;
}
