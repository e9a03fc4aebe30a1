#include "opweave/Compiler/Catalog.h"

#include "opweave/Compiler/Pipeline.h"
#include "opweave/Operators/Adapters.h"
#include "opweave/Operators/Native.h"

namespace opweave {
namespace {

std::unique_ptr<mlir::MLIRContext> contextWith(std::span<const std::string> paths,
                                               std::span<const opweave_operator> natives = {}) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  auto context = std::make_unique<mlir::MLIRContext>(registry);
  loadDefinitionFiles(*context, paths, natives);
  return context;
}

/// Loads them as soon as a context meets a function, and so before any op in it.
class DefinitionFiles : public mlir::DialectExtension<DefinitionFiles, mlir::func::FuncDialect> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DefinitionFiles)

  explicit DefinitionFiles(std::vector<Json> files) : files(std::move(files)) {}

  void apply(mlir::MLIRContext *context, mlir::func::FuncDialect *) const override {
    context->loadDialect<weave::WeaveDialect>();
    for (const Json &file : files)
      front::loadDefinitions(*context, file);
  }

private:
  std::vector<Json> files;
};

} // namespace

void loadDefinitionFiles(mlir::MLIRContext &context, std::span<const std::string> paths,
                         std::span<const opweave_operator> natives) {
  context.loadDialect<weave::WeaveDialect>();
  ops::loadNativeOperators(context, natives);
  for (const std::string &path : paths)
    inFile(path,
           [&] { ops::checkMeanings(context, front::loadDefinitions(context, Json::read(path))); });
}

void registerDefinitionFiles(mlir::DialectRegistry &registry, std::span<const std::string> paths) {
  // Nothing may throw once MLIR calls back.
  contextWith(paths);
  std::vector<Json> files;
  for (const std::string &path : paths)
    files.push_back(Json::read(path));
  registry.addExtension(mlir::TypeID::get<DefinitionFiles>(),
                        std::make_unique<DefinitionFiles>(std::move(files)));
}

std::vector<OperatorEntry> listOperators(std::span<const std::string> definitionFiles,
                                         const std::string &only,
                                         std::span<const opweave_operator> natives) {
  std::unique_ptr<mlir::MLIRContext> context = contextWith(definitionFiles, natives);
  std::vector<OperatorEntry> entries;
  for (const DialectDefinition *dialect : only.empty()
                                              ? front::allDialects(*context)
                                              : std::vector{&front::findDialect(*context, only)})
    for (const auto &[name, versions] : dialect->operators) {
      front::Operator newest(*dialect, name, versions.back().since);
      entries.push_back({dialect->name,
                         name,
                         ops::isImplemented(newest) || ops::nativeOf(context.get(), newest),
                         describeOperator(*dialect, name),
                         {dialect->operatorPrefix + name}});
      for (const auto &[alias, target] : dialect->aliases)
        if (target == name)
          entries.back().otherNames.push_back(alias);
    }
  return entries;
}

} // namespace opweave
