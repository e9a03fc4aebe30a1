#include "Linker.h"
#include "Machine.h"
#include "opweave/Support/Files.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

namespace opweave::cpu {

void link(std::span<const std::string> objects, const Target &target, const std::string &path) {
  // Empty libraries record the dependencies, with no need for a toolchain's copies. libgcc_s
  // converts float16 where the CPU cannot.
  TemporaryFile nothing("o"), mathLibrary("so"), supportLibrary("so"), linked("so");
  llvm::LLVMContext context;
  llvm::Module empty("empty", context);
  streamToFile(nothing.path(), [&](llvm::raw_pwrite_stream &stream) {
    machineFor(target).emit(empty, CodeForm::Object, stream);
  });
  runLinker({"-shared", "-soname", "libm.so.6", nothing.path().c_str(), "-o",
             mathLibrary.path().c_str()});
  runLinker({"-shared", "-soname", "libgcc_s.so.1", nothing.path().c_str(), "-o",
             supportLibrary.path().c_str()});

  std::vector<const char *> arguments{"-shared", "-o", linked.path().c_str(),
                                      mathLibrary.path().c_str(), supportLibrary.path().c_str()};
  for (const std::string &object : objects)
    arguments.push_back(object.c_str());
  runLinker(arguments);
  writeFile(path, readFile(linked.path())->getBuffer());
}

} // namespace opweave::cpu
