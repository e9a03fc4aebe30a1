#include "opweave/Compiler/Cache.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

#include <fmt/ranges.h>
#include <link.h>

namespace opweave {
namespace {

class Hash {
public:
  /// The length keeps one part from running into the next.
  void add(llvm::StringRef part) {
    state.update(std::to_string(part.size()) + ":");
    state.update(part);
  }
  std::string finish() { return llvm::toHex(state.final(), /*LowerCase=*/true); }

private:
  llvm::BLAKE3 state;
};

/// The notes of the loaded object that holds `code`. Its build ID is among them. They come from
/// memory, because an upgrade may replace the file under a running process.
std::string notesOfObjectWith(const void *code) {
  struct Search {
    uintptr_t address;
    std::string notes;
  } search{reinterpret_cast<uintptr_t>(code), ""};
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *argument) {
        auto &search = *static_cast<Search *>(argument);
        std::span segments(object->dlpi_phdr, object->dlpi_phnum);
        if (llvm::none_of(segments, [&](const Elf64_Phdr &segment) {
              return search.address - (object->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
            }))
          return 0;
        for (const Elf64_Phdr &segment : segments)
          if (segment.p_type == PT_NOTE)
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
            search.notes.append(reinterpret_cast<const char *>(object->dlpi_addr + segment.p_vaddr),
                                segment.p_memsz);
        return 1;
      },
      &search);
  return search.notes;
}

void addCompiler(Hash &hash) {
  // One function each of Opweave, MLIR and LLVM.
  hash.add(notesOfObjectWith(reinterpret_cast<const void *>(&notesOfObjectWith)));
  hash.add(notesOfObjectWith(reinterpret_cast<const void *>(&mlir::registerMLIRContextCLOptions)));
  hash.add(notesOfObjectWith(reinterpret_cast<const void *>(&llvm::nulls)));
}

void addOptions(Hash &hash, const Options &options) {
  // A new member does not compile until it is named here. Those that go unused act before or as
  // the model is lowered, so the graph speaks for them.
  const auto &[target, cpu, triple, gpuArchitecture, precision, shapes, dims, definitions,
               gradients, layouts, disabled, forcedLayout, strictMath, operators] = options;
  for (const std::string &text : {target, cpu, triple, gpuArchitecture, precision, forcedLayout})
    hash.add(text);
  hash.add(fmt::format("{} {} {}", layouts, disabled, strictMath));
}

void addGraph(Hash &hash, mlir::Operation *model) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  // Locations name the kernels' nodes. A local scope leaves out the blobs.
  model->print(stream, mlir::OpPrintingFlags().useLocalScope().assumeVerified().enableDebugInfo());
  hash.add(text);
  model->walk([&](mlir::Operation *op) {
    op->getAttrDictionary().walk([&](mlir::DenseResourceElementsAttr blob) {
      hash.add({blob.getData().data(), blob.getData().size()});
    });
  });
}

} // namespace

std::string cacheKey(Compilation &compilation, const Options &options) {
  compilation.advanceTo(Stage::Lowered);
  Hash hash;
  addCompiler(hash);
  addOptions(hash, options);
  const cpu::Target &cpu = compilation.target();
  hash.add(fmt::format("{} {} {} {} {}", cpu.triple, cpu.name, fmt::join(cpu.features, ","),
                       cpu.level1Bytes, cpu.level2Bytes));
  addGraph(hash, compilation.graph()->getParentOp());
  return hash.finish();
}

} // namespace opweave
