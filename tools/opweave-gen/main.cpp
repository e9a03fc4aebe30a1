#include "opweave/Definitions/Definitions.h"
#include "opweave/Support/Error.h"
#include "opweave/Support/Files.h"

#include <CLI/CLI.hpp>

int main(int argc, char **argv) try {
  CLI::App app("Turns JSON operator definitions into the sources of an MLIR dialect.");
  std::string input, odsPath, sourcePath, referencePath;
  app.add_option("definitions", input, "The definitions file")->required();
  app.add_option("--ods", odsPath, "Where to write the TableGen source")->required();
  app.add_option("--cpp", sourcePath, "Where to write the C++ source")->required();
  app.add_option("--reference", referencePath, "Where to write the reference page")->required();
  CLI11_PARSE(app, argc, argv);

  std::string json = opweave::readFile(input)->getBuffer().str();
  opweave::DialectDefinition dialect;
  dialect.extend(opweave::Json::parse(json));
  opweave::writeFile(referencePath, opweave::describeDialect(dialect));
  opweave::writeFile(odsPath, opweave::generateOds(dialect));
  opweave::writeFile(sourcePath, opweave::generateDialectSource(dialect, json));
  return 0;
} catch (const std::exception &error) {
  llvm::errs() << "opweave-gen: error: " << error.what() << '\n';
  return 1;
}
