#include "ModelBuilder.h"

#include "opweave/Dialect/Constants.h"

#include "llvm/ADT/ScopeExit.h"

namespace opweave {

ModelBuilder::ModelBuilder(mlir::MLIRContext &context, const std::string &path,
                           const ReadOptions &options)
    : builder(&context), path(path), options(options) {
  context.loadDialect<mlir::func::FuncDialect, weave::WeaveDialect>();
  mlir::Location nowhere = builder.getUnknownLoc();
  module = mlir::ModuleOp::create(nowhere);
  builder.setInsertionPointToEnd(module->getBody());
  function = mlir::func::FuncOp::create(builder, nowhere, "main", builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  terminator = mlir::func::ReturnOp::create(builder, nowhere);
  builder.setInsertionPoint(terminator);
}

mlir::Location ModelBuilder::locate(llvm::StringRef kind, llvm::StringRef name) {
  return weave::nodeLocation(builder.getContext(), kind, name);
}

mlir::Value ModelBuilder::addInput(const std::string &name, weave::TensorType type) {
  inputNames.push_back(weave::portAttributes(builder.getContext(), name));
  return function.front().addArgument(type, function.getLoc());
}

void ModelBuilder::addInputs(const std::vector<DeclaredInput> &inputs,
                             const std::vector<ElementType> &types) {
  for (auto [input, type, shape] :
       llvm::zip(inputs, types, resolveInputShapes(inputs, options.sizes))) {
    try {
      define(input.name,
             addInput(input.name, weave::TensorType::of(builder.getContext(), shape, type)));
    } catch (const Error &error) {
      fail("input '{}': {}", input.name, error.what());
    }
  }
}

void ModelBuilder::addWeight(const std::string &name, const HostTensor &tensor) {
  define(name, weave::createConstant(builder, locate(weave::kWeight, name), tensor));
}

mlir::Operation *ModelBuilder::addUnsupported(mlir::Location location, mlir::ValueRange operands,
                                              size_t results, const Error &why) {
  llvm::SmallVector<mlir::Type> types(results, builder.getType<weave::UntypedType>());
  return weave::UnsupportedOp::create(builder, location, types, operands, why.what());
}

void ModelBuilder::define(const std::string &name, mlir::Value value) {
  if (!name.empty() && !scopes.back().try_emplace(name, value).second)
    fail("the value '{}' is defined twice", name);
}

void ModelBuilder::inScope(llvm::function_ref<void()> readGraph) {
  scopes.emplace_back();
  llvm::scope_exit leave([&] { scopes.pop_back(); });
  readGraph();
}

mlir::Value ModelBuilder::find(const std::string &name) const {
  for (const llvm::StringMap<mlir::Value> &scope : llvm::reverse(scopes))
    if (mlir::Value value = scope.lookup(name))
      return value;
  return nullptr;
}

std::string ModelBuilder::suggest(const std::string &name) const {
  std::vector<std::string> names;
  for (const llvm::StringMap<mlir::Value> &scope : scopes)
    names.insert(names.end(), scope.keys().begin(), scope.keys().end());
  std::ranges::sort(names);
  return didYouMean(name, names);
}

std::vector<mlir::Value> ModelBuilder::read(const std::vector<std::string> &names,
                                            mlir::Location node) {
  std::vector<mlir::Value> operands;
  for (const std::string &name : names) {
    if (!name.empty() && !defines(name))
      fail("{} reads '{}', which nothing defines{}", weave::describeNodes(node), name,
           suggest(name));
    operands.push_back(name.empty() ? weave::AbsentOp::create(builder, node, builder.getNoneType())
                                    : find(name));
  }
  return operands;
}

void ModelBuilder::addOutput(const std::string &name, mlir::Value value) {
  terminator.getOperandsMutable().append(value);
  outputNames.push_back(weave::portAttributes(builder.getContext(), name));
}

void ModelBuilder::addOutput(const std::string &name) {
  if (!defines(name))
    fail("no node produces the output '{}'{}", name, suggest(name));
  addOutput(name, find(name));
}

void ModelBuilder::pruneUnused() {
  weave::eraseUnused(function);
  mlir::Block &body = function.front();
  std::vector<mlir::DictionaryAttr> usedNames;
  for (auto [input, name] : llvm::zip(body.getArguments(), inputNames))
    if (!input.use_empty())
      usedNames.push_back(name);
  inputNames = usedNames;
  body.eraseArguments([](mlir::BlockArgument input) { return input.use_empty(); });
}

mlir::OwningOpRef<mlir::ModuleOp> ModelBuilder::finish() {
  if (outputNames.empty())
    fail("the model has no outputs");
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(), terminator.getOperandTypes()));
  function.setAllArgAttrs(inputNames);
  function.setAllResultAttrs(outputNames);
  return std::move(module);
}

} // namespace opweave
