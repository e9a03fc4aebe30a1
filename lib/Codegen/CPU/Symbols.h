#pragma once

#include "Program.h"

namespace llvm {
class Module;
} // namespace llvm

namespace opweave::cpu {

inline constexpr const char *kWeightsSymbol = "weights";

/// Keeps the symbols of a model's variants, and of the models in one program, apart.
class Symbols {
public:
  /// `root` is the symbol of an object for static linking, and empty for a shared object.
  explicit Symbols(std::string root) : root(std::move(root)) {}

  bool areForStaticLinking() const { return !root.empty(); }
  /// Renames and hides the functions that `module` defines, and the data that it refers to.
  void assign(llvm::Module &module, size_t variant) const;
  /// Adds what the variants share: the format's version, and the list of them.
  void emitShared(llvm::Module &module, size_t variantCount) const;
  std::string nameOf(llvm::StringRef symbol, size_t variant) const;

private:
  std::string root;
};

} // namespace opweave::cpu
