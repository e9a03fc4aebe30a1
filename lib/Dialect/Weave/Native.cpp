#include "opweave/Dialect/Native.h"

#include "mlir/IR/DialectInterface.h"

#define GET_OP_CLASSES
#include "weave.native.op-defs.inc"

namespace opweave::weave {
namespace {

struct NativeOperators : mlir::DialectInterface::Base<NativeOperators> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NativeOperators)

  explicit NativeOperators(mlir::Dialect *dialect) : Base(dialect) {}

  llvm::StringMap<opweave_operator> byName;
};

} // namespace

native::Entry NativeOp::getEntry() {
  return static_cast<native::Entry>(llvm::find(native::kEntryNames, getCallback()) -
                                    native::kEntryNames.begin());
}

mlir::LogicalResult NativeOp::verify() {
  if (!llvm::is_contained(native::kEntryNames, getCallback()))
    return emitOpError("must call infer_shape, forward or backward");
  TensorType shapes = getShapes().getType();
  if (shapes.getElement() != kInt64 || shapes.getRank() != 1 || !isConstant(shapes.getShape()))
    return emitOpError("needs its shapes as an int64 vector of fixed length");
  if (getEntry() == native::Entry::InferShape) {
    if (!getInputs().empty() || getNumResults() != 1 || getType(0) != shapes)
      return emitOpError("must take and give only shapes");
    return mlir::success();
  }
  auto isFloat32 = [](mlir::Value value) { return typeOf(value).getElement() == kFloat32; };
  if (!llvm::all_of(getInputs(), isFloat32) || !llvm::all_of(getResults(), isFloat32))
    return emitOpError("must take and give float32");
  return mlir::success();
}

void addNativeOperator(mlir::MLIRContext &context, const opweave_operator &declared) {
  auto *dialect = context.getOrLoadDialect<WeaveDialect>();
  auto *known = dialect->getRegisteredInterface<NativeOperators>();
  (known ? *known : dialect->addInterface<NativeOperators>()).byName[declared.name] = declared;
}

const opweave_operator *findNativeOperator(mlir::MLIRContext *context, llvm::StringRef name) {
  auto *known =
      context->getLoadedDialect<WeaveDialect>()->getRegisteredInterface<NativeOperators>();
  return known && known->byName.contains(name) ? &known->byName.at(name) : nullptr;
}

std::vector<std::string> nativeOperatorsOf(mlir::Operation *graph) {
  std::vector<std::string> names;
  graph->walk([&](NativeOp op) {
    if (!llvm::is_contained(names, op.getCallee()))
      names.push_back(op.getCallee().str());
  });
  return names;
}

} // namespace opweave::weave
