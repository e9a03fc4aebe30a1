#include "Linker.h"
#include "Machine.h"
#include "opweave/Support/Files.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/ObjectFile.h"

namespace opweave::cpu {
namespace {

/// The names of its functions start with two underscores, and ours and libm's do not.
bool callsLibgcc(const Object &contents) {
  auto object = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({contents, ""}));
  return llvm::any_of(object->symbols(), [](const llvm::object::SymbolRef &symbol) {
    return llvm::cantFail(symbol.getName()).starts_with("__");
  });
}

/// One file for all, since a temporary file stays open and a model may have thousands of kernels.
void writeArchive(std::span<const Object> objects, const std::string &path) {
  std::vector<llvm::NewArchiveMember> members;
  for (const Object &object : objects)
    members.emplace_back(llvm::MemoryBufferRef(object, "part.o"));
  streamToFile(path, [&](llvm::raw_ostream &stream) {
    llvm::cantFail(llvm::writeArchiveToStream(stream, members, llvm::SymtabWritingMode::NoSymtab,
                                              llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                              /*Thin=*/false));
  });
}

void link(const char *kind, const std::string &weights, std::span<const Object> objects,
          std::span<const std::string> libraries, const std::string &path) {
  TemporaryFile archive("a"), linked("out");
  writeArchive(objects, archive.path());
  std::vector<const char *> arguments{kind,
                                      "-o",
                                      linked.path().c_str(),
                                      weights.c_str(),
                                      "--whole-archive",
                                      archive.path().c_str()};
  for (const std::string &library : libraries)
    arguments.push_back(library.c_str());
  runLinker(arguments);
  writeFile(path, readFile(linked.path())->getBuffer());
}

} // namespace

Object emitObject(llvm::Module &module, const Target &target) {
  Object object;
  llvm::raw_svector_ostream stream(object);
  machineFor(target).emit(module, CodeForm::Object, stream);
  return object;
}

void linkLibrary(const std::string &weights, std::span<const Object> objects, const Target &target,
                 const std::string &path) {
  // Empty libraries record the dependencies, with no need for a toolchain's copies.
  TemporaryFile nothing("o"), mathLibrary("so"), supportLibrary("so");
  llvm::LLVMContext context;
  llvm::Module empty("empty", context);
  writeFile(nothing.path(), emitObject(empty, target));
  std::vector<std::string> libraries;
  auto need = [&](const char *name, const TemporaryFile &library) {
    runLinker({"-shared", "-soname", name, nothing.path().c_str(), "-o", library.path().c_str()});
    libraries.push_back(library.path());
  };
  need("libm.so.6", mathLibrary);
  if (llvm::any_of(objects, callsLibgcc))
    need("libgcc_s.so.1", supportLibrary);
  link("-shared", weights, objects, libraries, path);
}

void linkObject(const std::string &weights, std::span<const Object> objects,
                const std::string &path) {
  link("--relocatable", weights, objects, {}, path);
}

} // namespace opweave::cpu
