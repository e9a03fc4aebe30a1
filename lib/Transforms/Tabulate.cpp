// Within a kernel, looks up a long elementwise function from a byte to a byte:
//   quantize(silu(dequantize(x)))  ->  table[x]
#include "Quantized.h"
#include "Utilities.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Library.h"
#include "opweave/Transforms/NarrowProducts.h"

#include "mlir/IR/IRMapping.h"

namespace opweave {
namespace {

using namespace weave;
using mlir::Value;
using ops::Tensor;

constexpr int64_t kEntries = 256;
/// A lookup costs about as much as a change of scale, which is 11 ops.
constexpr int64_t kLeastCost = 15, kTranscendentalCost = 10;

bool isScalarConstant(Value value) {
  value = beforeBroadcast(value);
  return value.getDefiningOp<ConstantOp>() && product(shapeOf(value)) == 1;
}

class Tabulator {
public:
  explicit Tabulator(FusionOp fusion) : fusion(fusion) {}

  void run() {
    auto all = llvm::to_vector(fusion.getOps<ElementwiseOp>());
    for (ElementwiseOp op : all)
      if (Value source = commonSourceOf(op))
        sources[op] = source;
    if (sources.empty())
      return;
    for (ElementwiseOp op : llvm::reverse(all))
      if (op.use_empty())
        op.erase();
      else if (isByte(op) && sources.contains(op) && costOf(op) >= kLeastCost)
        tabulate(op);
    eraseUnusedIn(fusion);
  }

private:
  /// The earliest byte that `op` is a function of, with nothing else. Null if there is none.
  Value commonSourceOf(ElementwiseOp op) const {
    llvm::SmallSetVector<Value, 2> found;
    for (Value input : op.getInputs())
      if (!isScalarConstant(input))
        found.insert(sources.lookup_or(input, input));
    return found.size() == 1 && isByte(found[0]) ? found[0] : nullptr;
  }

  /// The ops from the source to `last`, in order.
  std::vector<ElementwiseOp> chainTo(ElementwiseOp last) const {
    llvm::SetVector<Value> reached(llvm::from_range, std::array{last.getResult()});
    std::vector<ElementwiseOp> chain;
    for (size_t i = 0; i < reached.size(); ++i) {
      chain.push_back(Value(reached[i]).getDefiningOp<ElementwiseOp>());
      for (Value input : chain.back().getInputs())
        if (sources.contains(input))
          reached.insert(input);
    }
    llvm::sort(chain, [](ElementwiseOp a, ElementwiseOp b) { return a->isBeforeInBlock(b); });
    return chain;
  }

  int64_t costOf(ElementwiseOp last) const {
    using enum Function;
    int64_t cost = 0;
    for (ElementwiseOp op : chainTo(last))
      cost += llvm::is_contained({Pow, Exp, Log, Tanh, Erf, Sin, Cos, Atan}, op.getFunction())
                  ? kTranscendentalCost
                  : 1;
    return cost;
  }

  HostTensor entriesOf(ElementwiseOp last) const {
    mlir::Block scratch;
    mlir::OpBuilder builder(last.getContext());
    builder.setInsertionPointToEnd(&scratch);
    ops::Graph graph(builder, last.getLoc());
    Value source = sources.at(last);
    mlir::IRMapping mapping;
    mapping.map(source, ops::cast(graph.iota(kEntries), typeOf(source).getElement()).value());
    for (ElementwiseOp op : chainTo(last)) {
      for (Value input : op.getInputs())
        if (isScalarConstant(input)) {
          Tensor number = graph.constant(evaluateConstant(beforeBroadcast(input)).value());
          mapping.map(input, ops::broadcastTo(ops::reshape(number, {}), {kEntries}).value());
        }
      builder.clone(*op, mapping)->getResult(0).setType(op.getType().withShape({kEntries}));
    }
    return evaluateConstant(mapping.lookup(last.getResult())).value();
  }

  void tabulate(ElementwiseOp last) {
    mlir::OpBuilder outside(fusion), inside(last);
    Value table = ops::Graph(outside, last.getLoc()).constant(entriesOf(last)).value();
    fusion.getInputsMutable().append(table);
    ops::Graph graph(inside, last.getLoc());
    Tensor argument(graph, fusion.getBody()->addArgument(table.getType(), table.getLoc()));
    Tensor positions = ops::cast(ops::cast({graph, sources.at(last)}, kUInt8), kInt64);
    last.replaceAllUsesWith(ops::gatherAt(argument, positions, 0).value());
    last.erase();
  }

  FusionOp fusion;
  llvm::DenseMap<Value, Value> sources;
};

} // namespace

void tabulate(mlir::func::FuncOp graph) {
  for (FusionOp fusion : graph.getOps<FusionOp>())
    Tabulator(fusion).run();
}

} // namespace opweave
