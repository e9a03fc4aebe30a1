#include "Symbols.h"

#include "StructWriter.h"
#include "opweave/Runtime/Variants.h"
#include "opweave/Transforms/Transforms.h"

#include <filesystem>

namespace opweave::cpu {
namespace {

/// Octal escapes keep any character of a path from being read as assembly.
std::string escaped(const std::string &text) {
  std::string result;
  for (unsigned char c : text)
    result += fmt::format("\\{:03o}", c);
  return result;
}

std::string versionNote() {
  return fmt::format(R"(
.section .note.opweave,"a",%note
.balign 4
.long {}, 4, 1
.asciz "{}"
.balign 4
.long {}
)",
                     std::strlen(artifact::kNoteName) + 1, artifact::kNoteName,
                     artifact::kFormatVersion);
}

std::string weightsSection(const std::string &symbol, const WeightPool &weights) {
  std::string text = fmt::format(R"(
.section .opweave.weights,"a",%progbits
.balign {0}
.globl {1}
.hidden {1}
{1}:
)",
                                 kBufferAlignment, symbol);
  // The assembler counts the bytes of one piece in 32 bits.
  constexpr uint64_t kPieceBytes = 1 << 30;
  for (const TemporaryFile &file : weights.files)
    for (uint64_t at = 0; at < std::filesystem::file_size(file.path()); at += kPieceBytes)
      text += fmt::format(".incbin \"{}\", {}, {}\n", escaped(file.path()), at, kPieceBytes);
  return text + ".text\n";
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

void Symbols::emitShared(llvm::Module &module, size_t variantCount,
                         const WeightPool &weights) const {
  module.setModuleInlineAsm((root.empty() ? versionNote() : "") +
                            weightsSection(nameOf(kWeightsSymbol, 0), weights));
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
