// Runs ops in order, and frees each value after its last use.
#include "opweave/Interpreter/Interpreter.h"

#include "Evaluate.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace opweave {
namespace {

using namespace interpreter;
using namespace weave;

std::string describeSymbol(const SymbolValues::value_type &symbol) {
  return fmt::format("{} = {}", symbol.first, symbol.second);
}

class Interpreter {
public:
  explicit Interpreter(SymbolValues symbols) : symbols(std::move(symbols)) {}

  std::vector<HostTensor> runBlock(mlir::Block &block, Operands arguments) {
    for (auto [argument, tensor] : llvm::zip(block.getArguments(), arguments))
      values[argument] = tensor;
    runOps(llvm::to_vector(llvm::make_pointer_range(block)));
    return operandsOf(block.getTerminator());
  }

  HostTensor runSlice(llvm::ArrayRef<mlir::Operation *> ops) {
    runOps(ops);
    return values[ops.back()->getResult(0)];
  }

private:
  std::vector<HostTensor> operandsOf(mlir::Operation *op) {
    std::vector<HostTensor> operands;
    for (mlir::Value operand : op->getOperands())
      operands.push_back(values[operand]);
    return operands;
  }

  void runOps(llvm::ArrayRef<mlir::Operation *> ops) {
    llvm::DenseMap<mlir::Value, mlir::Operation *> lastUse;
    for (mlir::Operation *op : ops)
      for (mlir::Value operand : op->getOperands())
        lastUse[operand] = op;
    for (mlir::Operation *op : ops) {
      if (op->hasTrait<mlir::OpTrait::IsTerminator>())
        return;
      try {
        run(op);
      } catch (const Error &error) {
        fail("{}: {}", describeNodes(op->getLoc()), error.what());
      }
      for (mlir::Value operand : op->getOperands())
        if (lastUse[operand] == op)
          values.erase(operand);
    }
  }

  void run(mlir::Operation *op) {
    if (auto require = llvm::dyn_cast<RequireOp>(op)) {
      if (evaluate(require.getCondition(), symbols) < 0)
        fail("{}; the inputs have {}", require.getMessage().str(),
             llvm::join(llvm::map_range(symbols, describeSymbol), ", "));
    } else if (auto fusion = llvm::dyn_cast<FusionOp>(op)) {
      for (auto [result, tensor] : llvm::zip(
               fusion.getResults(), interpretBlock(*fusion.getBody(), operandsOf(op), symbols)))
        values[result] = tensor;
    } else if (!llvm::isa<LetOp>(op)) {
      HostTensor result = compute(op, operandsOf(op));
      values[op->getResult(0)] = result;
    }
  }

  HostTensor compute(mlir::Operation *op, Operands operands) {
    if (!llvm::isa<TensorOp>(op))
      fail("{} cannot be interpreted", op->getName().getStringRef().str());
    TensorType type = typeOf(op->getResult(0));
    std::vector<int64_t> shape = evaluate(type.getShape(), symbols);
    if (llvm::isa<ReshapeOp, ReorderOp>(op))
      return operands[0].reshaped(shape);
    if (auto constant = llvm::dyn_cast<ConstantOp>(op); constant && type.getLayout().isRowMajor())
      return fromAttribute(constant.getValue());

    HostTensor result(type.getElement(), shape);
    if (result.size() == 0)
      return result;
    llvm::TypeSwitch<mlir::Operation *>(op)
        .Case([&](ConstantOp c) { unpack(fromAttribute(c.getValue()), type.getLayout(), result); })
        .Case([&](IotaOp) { result.write<int64_t>(0, identityOrder(result.size())); })
        .Case([&](DimOp d) { result.write<int64_t>(0, {{evaluate(d.getValue(), symbols)}}); })
        .Case([&](ElementwiseOp e) { evaluateElementwise(e.getFunction(), operands, result); })
        .Case([&](ReduceOp r) { evaluateReduce(r, operands, result); })
        .Case<ScatterOp, ScanOp, SortOp>([&](auto) { evaluateSequential(op, operands, result); })
        .Case([&](GatherOp g) {
          evaluateGather(static_cast<int64_t>(g.getAxis()), operands[0], operands[1], result);
        })
        .Case([&](MatmulOp) { evaluateMatmul(isPaired(op), operands[0], operands[1], result); })
        .Case([&](ConvOp c) { evaluateConv(c, operands[0], operands[1], symbols, result); })
        .Default([&](mlir::Operation *) { evaluateMovement(op, operands, symbols, result); });
    return result;
  }

  SymbolValues symbols;
  llvm::DenseMap<mlir::Value, HostTensor> values;
};

} // namespace

std::vector<HostTensor> interpretBlock(mlir::Block &block, std::span<const HostTensor> arguments,
                                       SymbolValues symbols) {
  return Interpreter(std::move(symbols)).runBlock(block, arguments);
}

std::vector<HostTensor> interpret(mlir::func::FuncOp graph, std::span<const HostTensor> inputs,
                                  SymbolValues symbols) {
  std::vector<HostTensor> outputs = interpretBlock(graph.front(), inputs, std::move(symbols));
  // An output may view a constant, and must outlive the graph.
  for (HostTensor &output : outputs)
    output = output.clone();
  return outputs;
}

bool isStatic(mlir::Operation *op) {
  if (!llvm::isa<TensorOp>(op) || !isConstant(shapeOf(op->getResult(0))))
    return false;
  return llvm::all_of(op->getAttrDictionary(), [](mlir::NamedAttribute attribute) {
    auto dim = llvm::dyn_cast<DimAttr>(attribute.getValue());
    auto dims = llvm::dyn_cast<DimsAttr>(attribute.getValue());
    return (!dim || dim.getValue().isConstant()) && (!dims || isConstant(dims.getValue()));
  });
}

std::optional<HostTensor> evaluateConstant(mlir::Value value) {
  std::vector<mlir::Operation *> slice;
  llvm::DenseSet<mlir::Value> seen{value};
  for (std::vector<mlir::Value> pending{value}; !pending.empty();) {
    mlir::Operation *op = pending.back().getDefiningOp();
    pending.pop_back();
    if (!op || !isStatic(op))
      return std::nullopt;
    slice.push_back(op);
    for (mlir::Value operand : op->getOperands())
      if (seen.insert(operand).second)
        pending.push_back(operand);
  }
  llvm::sort(slice, [](mlir::Operation *a, mlir::Operation *b) { return a->isBeforeInBlock(b); });
  return Interpreter({}).runSlice(slice);
}

} // namespace opweave
