#include "opweave/Operators/Bodies.h"

#include "ONNX/Structure.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Operators/Budget.h"
#include "opweave/Operators/Measures.h"
#include "opweave/Operators/Native.h"

#include "mlir/IR/IRMapping.h"

namespace opweave::ops {
namespace {

using mlir::Operation;

/// Each one may double the size of what follows it.
constexpr int64_t kMaxSharedTails = 48;

void spendOn(Operation *copy) {
  int64_t count = 0;
  copy->walk([&](Operation *) { ++count; });
  Budget::spend(count);
}

/// Moves the rest of the block into both graphs of `branching`, so that each can give it other
/// ranks. Returns the op that replaces them all.
Operation *absorbTail(Operation *branching) {
  Operation *end = branching->getBlock()->getTerminator();
  auto tail = llvm::make_range(std::next(branching->getIterator()), end->getIterator());
  mlir::OpBuilder builder(branching);
  llvm::SmallVector<mlir::Type> types(end->getNumOperands(), builder.getType<weave::UntypedType>());
  Operation *wider = builder.insert(
      Operation::create(branching->getLoc(), branching->getName(), types, branching->getOperands(),
                        branching->getAttrDictionary(), nullptr, {}, branching->getNumRegions()));
  for (auto [region, old] : llvm::zip(wider->getRegions(), branching->getRegions())) {
    region.takeBody(old);
    Operation *yield = region.front().getTerminator();
    mlir::IRMapping mapping;
    mapping.map(branching->getResults(), yield->getOperands());
    builder.setInsertionPoint(yield);
    for (Operation &op : tail)
      builder.clone(op, mapping);
    yield->setOperands(llvm::map_to_vector(
        end->getOperands(), [&](mlir::Value value) { return mapping.lookupOrDefault(value); }));
  }
  end->setOperands(wider->getResults());
  while (wider->getNextNode() != end)
    end->getPrevNode()->erase();
  return wider;
}

bool readsFailure(Operation *op) {
  bool found = false;
  op->walk([&](Operation *user) {
    for (mlir::Value value : user->getOperands())
      found |= llvm::isa<weave::UntypedType>(value.getType()) &&
               !op->isAncestor(value.getParentBlock()->getParentOp());
  });
  return found;
}

Results lowerNode(const Node &node) {
  if (const Adapter *adapter = findStructureAdapter(node))
    return (*adapter)(node);
  for (auto [position, operand] : llvm::enumerate(node.operands))
    if (operand && !llvm::isa<weave::TensorType>(operand.getType()))
      fail("input {} is a sequence or an optional, and must be a tensor", position);
  return lowerForAnyAxes(node);
}

void replaceResults(Operation *op, const Node &node, const Results &results) {
  for (mlir::OpResult result : op->getResults()) {
    if (result.getResultNumber() < results.size())
      result.replaceAllUsesWith(results[result.getResultNumber()].value());
    else if (!result.use_empty())
      fail("its output {} is not supported",
           result.getResultNumber() < node.op.definition->results.size()
               ? "'" + node.op.definition->results[result.getResultNumber()].name + "'"
               : std::to_string(result.getResultNumber()));
  }
}

} // namespace

bool isFront(Operation &op) {
  return front::definitionsOf(op.getDialect()) || llvm::isa<weave::UnsupportedOp>(op);
}

Operation *lowerInPlace(Operation *op) {
  if (auto unsupported = llvm::dyn_cast<weave::UnsupportedOp>(op))
    throw Unsupported(unsupported.getReason().str());
  if (front::Operator front(op); !isImplemented(front) && !nativeOf(op->getContext(), front))
    throw Unsupported("this operator is not supported");
  Operation *next = op->getNextNode();
  if (readsFailure(op))
    return next;

  mlir::OpBuilder builder(op);
  Graph graph(builder, op->getLoc());
  Node node(graph, op);
  try {
    replaceResults(op, node, lowerNode(node));
  } catch (const RanksDiffer &difference) {
    if (op->getNumRegions() != 2)
      throw Error(difference.what());
    if (next != op->getBlock()->getTerminator() && nextNumber(graph, "tails") < kMaxSharedTails)
      return absorbTail(op);
    requireTrue(node[0], fmt::format("{}, and only the first was compiled; fix the model's sizes "
                                     "with --shape to get the second",
                                     difference.what()));
    replaceResults(op, node, lowerBody(graph, op->getRegion(1), {}));
  }
  op->erase();
  return next;
}

std::vector<Tensor> lowerBody(Graph &graph, mlir::Region &body, std::span<const Tensor> arguments) {
  if (body.getNumArguments() != arguments.size())
    fail("its graph has {} inputs, and is given {}", body.getNumArguments(), arguments.size());
  std::vector<Tensor> results;
  attempt(graph, [&] {
    mlir::IRMapping mapping;
    for (auto [formal, actual] : llvm::zip(body.getArguments(), arguments))
      mapping.map(formal, actual.value());
    for (Operation &op : body.front())
      spendOn(graph.builder.clone(op, mapping));
    mlir::Block &copy = *graph.builder.getInsertionBlock();
    for (Operation *op = &copy.front(); op;) {
      std::string node = weave::describeNodes(op->getLoc());
      try {
        op = isFront(*op) ? lowerInPlace(op) : op->getNextNode();
      } catch (const Unsupported &error) {
        throw Unsupported(node + ": " + error.what());
      } catch (const Error &error) {
        throw Error(node + ": " + error.what());
      }
    }
    for (mlir::Value value : copy.back().getOperands())
      results.emplace_back(graph, value);
    copy.back().erase();
    return true;
  });
  return results;
}

} // namespace opweave::ops
