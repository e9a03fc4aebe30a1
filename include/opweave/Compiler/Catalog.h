#pragma once

#include "opweave/Definitions/Definitions.h"

#include "mlir/IR/DialectRegistry.h"

namespace opweave {

/// Loads each definitions file into `context`, and checks its meanings. An error names the file.
void loadDefinitionFiles(mlir::MLIRContext &context, std::span<const std::string> paths);

/// The same for each context that is made from `registry`. The files are checked now.
void registerDefinitionFiles(mlir::DialectRegistry &registry, std::span<const std::string> paths);

struct OperatorEntry {
  std::string dialect, name;
  bool isImplemented;
  /// Markdown.
  std::string description;
  /// Its aliases, and its name in the API that it comes from.
  std::vector<std::string> otherNames;
};

/// The operators of the built-in dialects and of `definitionFiles`, or only those of `dialect`.
std::vector<OperatorEntry> listOperators(std::span<const std::string> definitionFiles,
                                         const std::string &dialect = "");

} // namespace opweave
