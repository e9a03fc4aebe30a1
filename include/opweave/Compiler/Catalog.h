#pragma once

#include "opweave/Definitions/Definitions.h"
#include "opweave/plugin.h"

#include "mlir/IR/DialectRegistry.h"

namespace opweave {

/// Loads each definitions file into `context`, and checks its meanings. An error names the file.
/// The `natives` are loaded first, so that meanings can use them.
void loadDefinitionFiles(mlir::MLIRContext &context, std::span<const std::string> paths,
                         std::span<const opweave_operator> natives = {});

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

/// The operators of the built-in dialects, `definitionFiles` and `natives`, or only `dialect`'s.
std::vector<OperatorEntry> listOperators(std::span<const std::string> definitionFiles,
                                         const std::string &dialect = "",
                                         std::span<const opweave_operator> natives = {});

} // namespace opweave
