// Finds front dialects, and makes them at run time.
#include "opweave/Dialect/Front.h"

namespace opweave::front {
namespace {

/// The same syntax as a generated op's.
mlir::ParseResult parseOp(mlir::OpAsmParser &parser, mlir::OperationState &state) {
  llvm::SmallVector<mlir::OpAsmParser::UnresolvedOperand> operands;
  mlir::FunctionType type;
  if (parser.parseOperandList(operands, mlir::AsmParser::Delimiter::Paren) ||
      parser.parseOptionalAttrDict(state.attributes) || parser.parseColonType(type))
    return mlir::failure();
  state.addTypes(type.getResults());
  return parser.resolveOperands(operands, type.getInputs(), parser.getNameLoc(), state.operands);
}

void printOp(mlir::Operation *op, mlir::OpAsmPrinter &printer, llvm::StringRef) {
  printer << op->getName() << '(' << op->getOperands() << ')';
  printer.printOptionalAttrDict(op->getAttrs());
  printer << " : ";
  printer.printFunctionalType(op);
}

} // namespace

const DialectDefinition &extendDialect(mlir::Dialect &dialect, const Json &root) {
  auto *extensible = llvm::dyn_cast<mlir::ExtensibleDialect>(&dialect);
  if (!extensible)
    root["dialect"].fail("the name '{}' is taken; choose another", root["dialect"].text());
  if (auto *known = dialect.getRegisteredInterface<Definitions>())
    known->definition.extend(root);
  else
    dialect.addInterface<Definitions>(root);
  const DialectDefinition &definition = *definitionsOf(&dialect);
  for (const auto &[name, versions] : definition.operators)
    if (!dialect.getContext()->isOperationRegistered(definition.name + "." + name))
      extensible->registerDynamicOp(mlir::DynamicOpDefinition::get(
          name, extensible, verifyFrontOp, [](mlir::Operation *) { return mlir::success(); },
          parseOp, printOp));
  return definition;
}

const DialectDefinition &loadDefinitions(mlir::MLIRContext &context, const Json &root) {
  std::string name = root["dialect"].text();
  if (name.empty() || !mlir::Dialect::isValidNamespace(name))
    root["dialect"].fail("'{}' is not a name of letters, digits and underscores", name);
  mlir::Dialect *dialect = context.getOrLoadDialect(name);
  if (!dialect)
    dialect = context.getOrLoadDynamicDialect(mlir::StringAttr::get(&context, name).getValue(),
                                              [](mlir::DynamicDialect *) {});
  return extendDialect(*dialect, root);
}

const DialectDefinition *definitionsOf(mlir::Dialect *dialect) {
  auto *interface = dialect ? dialect->getRegisteredInterface<Definitions>() : nullptr;
  return interface ? &interface->definition : nullptr;
}

std::vector<const DialectDefinition *> allDialects(mlir::MLIRContext &context) {
  context.loadAllAvailableDialects();
  std::vector<const DialectDefinition *> all;
  for (mlir::Dialect *dialect : context.getLoadedDialects())
    if (const DialectDefinition *definition = definitionsOf(dialect))
      all.push_back(definition);
  return all;
}

const DialectDefinition &findDialect(mlir::MLIRContext &context, const std::string &name) {
  if (const DialectDefinition *definition = definitionsOf(context.getOrLoadDialect(name)))
    return *definition;
  std::vector<std::string> names;
  for (const DialectDefinition *definition : allDialects(context))
    names.push_back(definition->name);
  std::string hint = didYouMean(name, names);
  fail("there is no dialect '{}'{} The dialects are {}, and --definitions loads others", name,
       hint.empty() ? "." : hint, fmt::join(names, ", "));
}

} // namespace opweave::front
