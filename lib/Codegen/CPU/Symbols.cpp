#include "Symbols.h"

#include "StructWriter.h"
#include "opweave/Runtime/Variants.h"

namespace opweave::cpu {
namespace {

std::string versionNote() {
  return fmt::format(R"(
.section .note.opweave,"a",%note
.balign 4
.long {}, 4, 1
.asciz "{}"
.balign 4
.long {}
.text
)",
                     std::strlen(artifact::kNoteName) + 1, artifact::kNoteName,
                     artifact::kFormatVersion);
}

} // namespace

/// No name in C has a dot.
std::string Symbols::nameOf(llvm::StringRef symbol, size_t variant) const {
  std::string name = root.empty() ? symbol.str() : root + "." + symbol.str();
  return variant == 0 || symbol == kWeightsSymbol ? name : fmt::format("{}.v{}", name, variant);
}

void Symbols::assign(llvm::Module &module, size_t variant) const {
  for (llvm::GlobalValue &value : module.global_values()) {
    bool isLibrarys = llvm::isa<llvm::Function>(value) && value.isDeclaration();
    bool isExported = root.empty() && variant == 0 && value.getName().starts_with("opweave_");
    if (!value.hasExternalLinkage() || isLibrarys || isExported)
      continue;
    value.setName(nameOf(value.getName(), variant));
    value.setVisibility(llvm::GlobalValue::HiddenVisibility);
  }
}

void Symbols::emitShared(llvm::Module &module, size_t variantCount) const {
  if (root.empty())
    module.setModuleInlineAsm(versionNote());
  if (root.empty() && variantCount == 1)
    return;
  StructWriter writer(module);
  Words variants = writer.table<const void *>(llvm::seq(variantCount), [&](size_t variant) {
    return writer.external(nameOf(artifact::kDescriptorSymbol, variant));
  });
  writer.exportAs<opweave_object>(root.empty() ? artifact::kVariantsSymbol : root.c_str(),
                                  writer.number(artifact::kFormatVersion) + variants);
}

} // namespace opweave::cpu
