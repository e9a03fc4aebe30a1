// Replaces what depends on no input with constants, which the interpreter computes. A reorder of a
// constant is folded like any other op, and that packs the weights.
//
// A value is folded only where it leaves the constant part of the graph. Broadcasts, and whatever
// else would make the artifact much larger, stay for run time.
#include "Utilities.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Interpreter/Folding.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Support/Limits.h"

namespace opweave {
namespace {

using namespace weave;

constexpr int64_t kFreeGrowthBytes = int64_t{16} << 20;
/// The size of the model's own constants, once folding may have changed it by much.
constexpr llvm::StringLiteral kOriginalBytes = "weave.original_bytes";

int64_t bytesOf(mlir::Operation *op) { return typeOf(op->getResult(0)).getByteCount().constant(); }

bool growsTooMuch(mlir::Operation *op, int64_t sourceBytes) {
  return !llvm::isa<ReorderOp>(op) && bytesOf(op) > kFreeGrowthBytes + 8 * sourceBytes;
}

class Folder {
public:
  explicit Folder(mlir::func::FuncOp graph) : whole(wholeGraphOf(graph)) {
    whole.walk([&](ConstantOp constant) {
      if (++blobUsers[constant.getValue()] == 1)
        constantBytes += bytesOf(constant);
    });
    std::vector<mlir::Operation *> ops;
    for (mlir::func::FuncOp segment : segmentsOf(graph))
      llvm::append_range(ops, snapshot(segment));
    for (mlir::Operation *op : ops)
      classify(op);
    llvm::copy_if(ops, std::back_inserter(roots), [&](mlir::Operation *op) {
      return sourceBytes.contains(op) && !llvm::isa<ConstantOp, BroadcastOp>(op) && escapes(op);
    });
  }

  void run() {
    checkTotal();
    for (mlir::Operation *op : roots)
      fold(op);
  }

private:
  /// Each run of this pass may multiply the last one's results, so the limit is from the first.
  void checkTotal() {
    int64_t total = 0;
    for (mlir::Operation *op : roots)
      total += bytesOf(op);
    if (total <= kFreeGrowthBytes)
      return;
    if (!whole->hasAttr(kOriginalBytes))
      whole->setAttr(kOriginalBytes, mlir::Builder(whole).getI64IntegerAttr(constantBytes));
    int64_t limit =
        limits::foldedBytes(whole->getAttrOfType<mlir::IntegerAttr>(kOriginalBytes).getInt());
    if (total > limit)
      fail("what it computes from constants takes {} MiB, and the limit for its weights is {} MiB; "
           "make those tensors inputs",
           total >> 20, limit >> 20);
  }

  void fold(mlir::Operation *op) {
    mlir::Value result = op->getResult(0);
    TensorType type = typeOf(result);
    std::optional<HostTensor> elements =
        evaluateConstant(result, std::numeric_limits<int64_t>::max());
    if (!elements)
      return;
    // Packing copies, so the new blob never views an old one.
    mlir::ElementsAttr value = toAttribute(op->getContext(), pack(*elements, type.getLayout()));
    mlir::OpBuilder builder(op);
    result.replaceAllUsesWith(ConstantOp::create(builder, op->getLoc(), type, value));
    ++blobUsers[value];
    eraseWithSources(op);
  }

  void classify(mlir::Operation *op) {
    if (!isStatic(op))
      return;
    int64_t bytes = llvm::isa<ConstantOp>(op) ? bytesOf(op) : 0;
    for (mlir::Value operand : op->getOperands()) {
      auto found = sourceBytes.find(operand.getDefiningOp());
      if (found == sourceBytes.end())
        return;
      bytes = std::min(bytes + found->second, constantBytes);
    }
    if (!growsTooMuch(op, bytes) && isWithinFoldingLimits(op, bytes))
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

  mlir::func::FuncOp whole;
  int64_t constantBytes = 0;
  /// The ops to replace, in order.
  std::vector<mlir::Operation *> roots;
  /// For each foldable op, the size of the constants that it comes from.
  llvm::DenseMap<mlir::Operation *, int64_t> sourceBytes;
  llvm::DenseMap<mlir::Attribute, int64_t> blobUsers;
};

} // namespace

void foldConstants(mlir::func::FuncOp graph) { Folder(graph).run(); }

} // namespace opweave
