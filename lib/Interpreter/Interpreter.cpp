// Runs ops in order, and frees each value after its last use.
#include "opweave/Interpreter/Interpreter.h"

#include "Evaluate.h"
#include "Native.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Interpreter/Folding.h"
#include "opweave/Runtime/RandomSymbols.h"
#include "opweave/Runtime/Steps.h"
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
    runOps(llvm::to_vector(llvm::make_pointer_range(block)), &block);
    return operandsOf(block.getTerminator());
  }

  HostTensor runSlice(llvm::ArrayRef<mlir::Operation *> ops) {
    runOps(ops, nullptr);
    return values[ops.back()->getResult(0)];
  }

private:
  std::vector<HostTensor> operandsOf(mlir::Operation *op) {
    std::vector<HostTensor> operands;
    for (mlir::Value operand : op->getOperands())
      operands.push_back(values[operand]);
    return operands;
  }

  /// With a `block`, values from outside it are kept.
  void runOps(llvm::ArrayRef<mlir::Operation *> ops, mlir::Block *block) {
    llvm::DenseSet<mlir::Value> usedLater;
    llvm::DenseMap<mlir::Operation *, llvm::SmallVector<mlir::Value, 2>> lastUses;
    for (mlir::Operation *op : llvm::reverse(ops))
      op->walk([&](mlir::Operation *user) {
        for (mlir::Value operand : user->getOperands())
          if ((!block || operand.getParentBlock() == block) && usedLater.insert(operand).second)
            lastUses[op].push_back(operand);
      });
    for (mlir::Operation *op : ops) {
      if (op->hasTrait<mlir::OpTrait::IsTerminator>())
        return;
      try {
        run(op);
      } catch (const Error &error) {
        fail("{}: {}", describeNodes(op->getLoc()), error.what());
      }
      for (mlir::Value value : lastUses[op])
        values.erase(value);
    }
  }

  void run(mlir::Operation *op) {
    if (auto require = llvm::dyn_cast<RequireOp>(op)) {
      if (evaluate(require.getCondition(), symbols) < 0)
        fail("{}; the inputs have {}", require.getMessage().str(),
             llvm::join(llvm::map_range(symbols, describeSymbol), ", "));
    } else if (auto fusion = llvm::dyn_cast<FusionOp>(op)) {
      define(op, interpretBlock(*fusion.getBody(), operandsOf(op), symbols));
    } else if (auto segment = llvm::dyn_cast<SegmentOp>(op)) {
      define(op, runBlock(segment.getBody()->front().getRegion(0).front(), operandsOf(op)));
    } else if (auto measure = llvm::dyn_cast<MeasureOp>(op)) {
      int64_t value = values[measure.getInput()].values<int64_t>()[measure.getPosition()];
      symbols[measure.getSymbol().str()] = artifact::measured(value, measure.getNegated());
    } else if (auto call = llvm::dyn_cast<NativeOp>(op)) {
      define(op, interpretNative(call, operandsOf(op), symbols));
    } else if (llvm::isa<IfOp>(op)) {
      define(op, runBlock(op->getRegion(isTrue(operandsOf(op)[0]) ? 0 : 1).front(), {}));
    } else if (auto loop = llvm::dyn_cast<LoopOp>(op)) {
      define(op, runLoop(loop));
    } else if (!llvm::isa<LetOp>(op)) {
      HostTensor result = compute(op, operandsOf(op));
      values[op->getResult(0)] = result;
    }
  }

  void define(mlir::Operation *op, const std::vector<HostTensor> &results) {
    for (auto [result, tensor] : llvm::zip(op->getResults(), results))
      values[result] = tensor;
  }

  /// Random operators draw the first run of seed 0.
  int64_t valueOf(const Dim &size) const {
    bool isRandom = size.isSymbol() && llvm::is_contained(artifact::kRandomSymbols, size.str());
    return isRandom ? 0 : evaluate(size, symbols);
  }

  static bool isTrue(const HostTensor &condition) { return condition.values<int64_t>()[0] != 0; }

  std::vector<HostTensor> runLoop(LoopOp loop) {
    std::vector<HostTensor> states = operandsOf(loop);
    std::vector<std::vector<HostTensor>> stacks(loop.getNumResults() - states.size());
    while (isTrue(states[0])) {
      std::vector<HostTensor> yielded = runBlock(*loop.getBody(), states);
      for (auto [stack, entry] : llvm::zip(stacks, llvm::drop_begin(yielded, states.size()))) {
        if (!stack.empty() && stack[0].shape() != entry.shape())
          throw Error(artifact::kUnevenStack);
        stack.push_back(entry);
      }
      states.assign(yielded.begin(), yielded.begin() + std::ssize(states));
    }
    for (const std::vector<HostTensor> &stack : stacks) {
      TensorType type = typeOf(loop.getResult(states.size()));
      std::vector<int64_t> shape = evaluate(std::span(type.getShape()).subspan(1), symbols);
      shape.insert(shape.begin(), std::ssize(stack));
      char *next = states.emplace_back(type.getElement(), shape).data();
      for (const HostTensor &entry : stack)
        next = std::copy_n(entry.data(), entry.byteCount(), next);
    }
    return states;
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
        .Case([&](DimOp d) { result.write<int64_t>(0, {{valueOf(d.getValue())}}); })
        .Case([&](ElementwiseOp e) { evaluateElementwise(e.getFunction(), operands, result); })
        .Case([&](ReduceOp r) { evaluateReduce(r, operands, result); })
        .Case<ScatterOp, ScanOp, SortOp>([&](auto) { evaluateSequential(op, operands, result); })
        .Case([&](GatherOp g) {
          evaluateGather(static_cast<int64_t>(g.getAxis()), operands[0], operands[1], result);
        })
        .Case([&](MatmulOp) { evaluateMatmul(operands[0], operands[1], result); })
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
  // A loop with no turns leaves its symbols unmeasured.
  for (const std::string &symbol : measuredSymbolsOf(graph))
    symbols[symbol] = 0;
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
  // Each node of a long chain may ask, and the way back to an input is as long as the chain.
  constexpr int64_t kMaxOps = 1024;
  return evaluateConstant(value, kMaxOps);
}

std::optional<HostTensor> evaluateConstant(mlir::Value value, int64_t maxOps) {
  std::vector<mlir::Operation *> slice;
  llvm::DenseSet<mlir::Operation *> seen;
  // Each op comes twice: to visit its operands, and to follow them.
  for (std::vector pending{std::pair(value.getDefiningOp(), false)}; !pending.empty();) {
    auto [op, isReady] = pending.back();
    pending.pop_back();
    if (isReady) {
      slice.push_back(op);
    } else if (!op || !isStatic(op) || maxOps < 0) {
      return std::nullopt;
    } else if (seen.insert(op).second) {
      maxOps -= op->getNumOperands() > 0;
      pending.emplace_back(op, true);
      for (mlir::Value operand : op->getOperands())
        pending.emplace_back(operand.getDefiningOp(), false);
    }
  }
  int64_t sourceBytes = 0;
  for (mlir::Operation *op : slice)
    if (auto constant = llvm::dyn_cast<ConstantOp>(op))
      sourceBytes += constant.getType().getByteCount().constant();
  for (mlir::Operation *op : slice)
    if (!isWithinFoldingLimits(op, sourceBytes))
      return std::nullopt;
  return Interpreter({}).runSlice(slice);
}

} // namespace opweave
