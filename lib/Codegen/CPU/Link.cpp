#include "Linker.h"
#include "Machine.h"
#include "opweave/Support/Files.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ObjectFile.h"

namespace opweave::cpu {
namespace {

/// The names of its functions start with two underscores, and ours and libm's do not.
bool callsLibgcc(const std::string &path) {
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  auto object = llvm::cantFail(llvm::object::ObjectFile::createObjectFile(*file));
  return llvm::any_of(object->symbols(), [](const llvm::object::SymbolRef &symbol) {
    return llvm::cantFail(symbol.getName()).starts_with("__");
  });
}

void link(const char *kind, std::span<const std::string> inputs, const std::string &path) {
  TemporaryFile linked("out");
  std::vector<const char *> arguments{kind, "-o", linked.path().c_str()};
  for (const std::string &input : inputs)
    arguments.push_back(input.c_str());
  runLinker(arguments);
  writeFile(path, readFile(linked.path())->getBuffer());
}

} // namespace

void linkLibrary(std::span<const std::string> objects, const Target &target,
                 const std::string &path) {
  // Empty libraries record the dependencies, with no need for a toolchain's copies.
  TemporaryFile nothing("o"), mathLibrary("so"), supportLibrary("so");
  llvm::LLVMContext context;
  llvm::Module empty("empty", context);
  streamToFile(nothing.path(), [&](llvm::raw_pwrite_stream &stream) {
    machineFor(target).emit(empty, CodeForm::Object, stream);
  });
  std::vector<std::string> inputs(objects.begin(), objects.end());
  auto need = [&](const char *name, const TemporaryFile &library) {
    runLinker({"-shared", "-soname", name, nothing.path().c_str(), "-o", library.path().c_str()});
    inputs.push_back(library.path());
  };
  need("libm.so.6", mathLibrary);
  if (llvm::any_of(objects, callsLibgcc))
    need("libgcc_s.so.1", supportLibrary);
  link("-shared", inputs, path);
}

void linkObject(std::span<const std::string> objects, const std::string &path) {
  link("--relocatable", objects, path);
}

} // namespace opweave::cpu
