// The module `opweave._compiler`.
#include "Operators.h"
#include "opweave/Compiler/Cache.h"
#include "opweave/Compiler/Catalog.h"
#include "opweave/Compiler/Options.h"
#include "opweave/Readers/InMemory.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace opweave::python {
namespace {

template <typename T>
void read(const nb::dict &given, const char *name, T &value) {
  if (given.contains(name) && !nb::try_cast(given[name], value))
    throw nb::type_error(fmt::format("the option '{}' has the wrong type", name).c_str());
}

Options readOptions(const nb::dict &given) {
  Options options;
  read(given, "target", options.target);
  read(given, "cpu", options.cpu);
  read(given, "gpu_arch", options.gpuArchitecture);
  read(given, "precision", options.precision);
  read(given, "shapes", options.shapes);
  read(given, "dims", options.dims);
  read(given, "definitions", options.definitions);
  read(given, "gradients", options.gradients);
  read(given, "layouts", options.layouts);
  read(given, "disable", options.disabled);
  read(given, "force_layout", options.forcedLayout);
  read(given, "strict_math", options.strictMath);
  return options;
}

/// Needs no GIL. With `contents`, `path` only names the model.
ArtifactFile build(const std::string &path, std::optional<llvm::StringRef> contents,
                   const Options &options, bool usesCache, std::string &warning) {
  CompileOptions resolved = resolve(options);
  auto read = [&](mlir::MLIRContext &context) {
    Script script;
    loadDefinitionFiles(context, resolved.definitionFiles, resolved.nativeOperators);
    return contents ? readModelBytes(context, path, *contents, resolved.reading, script)
                    : readModel(context, path, resolved.reading, script);
  };
  Compilation compilation(path, read, resolved.pipeline);
  auto write = [&](const std::string &file) { std::move(compilation).writeArtifact(file); };
  return obtainArtifact(compilation, options, usesCache, write, warning);
}

nb::tuple compile(const nb::bytes &path, const std::optional<nb::bytes> &contents,
                  const nb::dict &given, bool usesCache, const Operators &operators) try {
  Options options = readOptions(given);
  options.operators = operators.all;
  std::string name(path.c_str(), path.size()), warning;
  std::optional<llvm::StringRef> bytes;
  if (contents)
    bytes.emplace(contents->c_str(), contents->size());
  std::optional<nb::gil_scoped_release> unlocked(std::in_place);
  ArtifactFile file = build(name, bytes, options, usesCache, warning);
  unlocked.reset();
  // An operator may have refused sizes that the compiler only tried.
  takeCause();
  return nb::make_tuple(file.release(), decode(warning));
} catch (const Error &error) {
  raise("CompileError", error.what());
}

} // namespace
} // namespace opweave::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_compiler, module) {
  namespace nb = nanobind;
  module.def("compile", opweave::python::compile, nb::arg("path"), nb::arg("contents").none(),
             nb::arg("options"), nb::arg("cache"), nb::arg("operators"));
}
