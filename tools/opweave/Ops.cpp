// The `ops` commands.
#include "Commands.h"
#include "Loading.h"
#include "opweave/Compiler/Catalog.h"
#include "opweave/Support/Files.h"

#include <nlohmann/json.hpp>

namespace opweave::cli {

void importOperators(const Options &options) {
  checkNotTheModel(options.model, options.output);
  Json annotations =
      options.annotations.empty()
          ? builtInAnnotations()
          : inFile(options.annotations, [&] { return Json::read(options.annotations); });
  ImportedDefinitions imported = inFile(options.model, [&] {
    return importWin32Metadata(Json::read(options.model), annotations, options.dialect);
  });
  writeFile(options.output, imported.json);
  fmt::print("{}", imported.report);
}

void listOperators(const Options &options) {
  std::vector<OperatorEntry> entries =
      opweave::listOperators(options.definitions, options.dialect, loadPlugins(options));
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const OperatorEntry &entry : entries) {
    list.push_back(
        {{"name", entry.name}, {"dialect", entry.dialect}, {"implemented", entry.isImplemented}});
    if (!options.json)
      fmt::print("{}.{}{}\n", entry.dialect, entry.name,
                 entry.isImplemented ? "" : "  (not implemented)");
  }
  if (options.json)
    fmt::print("{}\n", list.dump(2));
  else
    fmt::print("{} operators, {} implemented\n", entries.size(),
               std::ranges::count(entries, true, &OperatorEntry::isImplemented));
}

void showOperator(const Options &options) {
  std::vector<std::string> names;
  size_t shown = 0;
  for (const OperatorEntry &entry :
       opweave::listOperators(options.definitions, options.dialect, loadPlugins(options))) {
    std::vector<std::string> spellings = entry.otherNames;
    spellings.push_back(entry.name);
    for (const std::string &bare : std::vector(spellings))
      spellings.push_back(entry.dialect + "." + bare);
    llvm::append_range(names, spellings);
    if (llvm::is_contained(spellings, options.op))
      fmt::print("{}{}- {}\n", shown++ > 0 ? "\n" : "", entry.description,
                 entry.isImplemented ? "implemented" : "not implemented");
  }
  if (shown == 0)
    fail("there is no operator '{}'{}", options.op, didYouMean(options.op, names));
}

} // namespace opweave::cli
