// Replaces what depends on no input with constants, which the interpreter computes. A reorder of a
// constant is folded like any other op, and that packs the weights.
//
// A value is folded only where it leaves the constant part of the graph. Broadcasts, and whatever
// else would make the artifact much larger, stay for run time.
#include "Utilities.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Interpreter/Interpreter.h"

namespace opweave {
namespace {

using namespace weave;

constexpr int64_t kFreeGrowthBytes = int64_t{16} << 20;

bool growsTooMuch(mlir::Operation *op, int64_t sourceBytes) {
  return !llvm::isa<ReorderOp>(op) &&
         typeOf(op->getResult(0)).getByteCount().constant() > kFreeGrowthBytes + 8 * sourceBytes;
}

class Folder {
public:
  explicit Folder(mlir::func::FuncOp graph) {
    wholeGraphOf(graph).walk([&](ConstantOp constant) { ++blobUsers[constant.getValue()]; });
    for (mlir::Operation &op : graph.front())
      classify(&op);
  }

  void fold(mlir::Operation *op) {
    if (!sourceBytes.contains(op) || llvm::isa<ConstantOp, BroadcastOp>(op) || !escapes(op))
      return;
    mlir::Value result = op->getResult(0);
    TensorType type = typeOf(result);
    HostTensor elements = evaluateConstant(result).value();
    // Packing copies, so the new blob never views an old one.
    mlir::ElementsAttr value = toAttribute(op->getContext(), pack(elements, type.getLayout()));
    mlir::OpBuilder builder(op);
    result.replaceAllUsesWith(ConstantOp::create(builder, op->getLoc(), type, value));
    ++blobUsers[value];
    eraseWithSources(op);
  }

private:
  void classify(mlir::Operation *op) {
    if (!isStatic(op))
      return;
    int64_t bytes =
        llvm::isa<ConstantOp>(op) ? typeOf(op->getResult(0)).getByteCount().constant() : 0;
    for (mlir::Value operand : op->getOperands()) {
      auto found = sourceBytes.find(operand.getDefiningOp());
      if (found == sourceBytes.end())
        return;
      bytes = std::min(bytes + found->second, kMaxTensorBytes);
    }
    if (!growsTooMuch(op, bytes))
      sourceBytes[op] = bytes;
  }

  bool escapes(mlir::Operation *op) const {
    return llvm::any_of(op->getUsers(), [&](mlir::Operation *user) {
      return !sourceBytes.contains(user) || (llvm::isa<BroadcastOp>(user) && escapes(user));
    });
  }

  /// Frees old weights right away, so that the model is never in memory twice.
  void eraseWithSources(mlir::Operation *root) {
    for (llvm::SetVector<mlir::Operation *> pending(llvm::from_range, std::array{root});
         !pending.empty();) {
      mlir::Operation *op = pending.pop_back_val();
      if (!op->use_empty())
        continue;
      for (mlir::Value operand : op->getOperands())
        pending.insert(operand.getDefiningOp());
      if (auto constant = llvm::dyn_cast<ConstantOp>(op))
        if (--blobUsers[constant.getValue()] == 0)
          releaseBlob(constant.getValue());
      sourceBytes.erase(op);
      op->erase();
    }
  }

  /// For each foldable op, the size of the constants that it comes from.
  llvm::DenseMap<mlir::Operation *, int64_t> sourceBytes;
  llvm::DenseMap<mlir::Attribute, int64_t> blobUsers;
};

} // namespace

void foldConstants(mlir::func::FuncOp graph) {
  Folder folder(graph);
  for (mlir::Operation *op : snapshot(graph))
    folder.fold(op);
}

} // namespace opweave
