#include "opweave/Compiler/Catalog.h"
#include "opweave/Compiler/Pipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"

int main(int argc, char **argv) try {
  llvm::cl::list<std::string> definitions("definitions", llvm::cl::value_desc("file"),
                                          llvm::cl::desc("Load operator definitions"));
  mlir::DialectRegistry registry;
  opweave::registerDialects(registry);
  opweave::registerPasses();
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs Opweave's passes on MLIR text\n", registry);
  opweave::registerDefinitionFiles(registry, std::vector(definitions.begin(), definitions.end()));
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, input, output, registry));
} catch (const std::exception &error) {
  llvm::errs() << "opweave-opt: error: " << error.what() << '\n';
  return 1;
}
