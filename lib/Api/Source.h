#pragma once

#include "opweave/Compiler/Catalog.h"
#include "opweave/Compiler/Options.h"
#include "opweave/compiler.h"

namespace opweave {

struct Graph::Source {
  using Module = mlir::OwningOpRef<mlir::ModuleOp>;

  std::string name;
  std::function<Module(mlir::MLIRContext &, const ReadOptions &)> reader;

  Module read(mlir::MLIRContext &context, const CompileOptions &options) const {
    loadDefinitionFiles(context, options.definitionFiles, options.nativeOperators);
    return inFile(name, [&] { return reader(context, options.reading); });
  }
};

/// The API's boundary: what `action` throws becomes the result's error.
template <typename T = std::monostate, typename Action>
Result<T> attempt(Action &&action) {
  try {
    if constexpr (std::is_void_v<decltype(action())>)
      return action(), Result<T>();
    else
      return action();
  } catch (const std::exception &error) {
    return Result<T>::failure(error.what());
  }
}

} // namespace opweave
