// The skeletons for scatter, scan and sort, which work through axis 1 in order. Tasks and lanes
// run over the other two axes.
#include "Skeletons.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Dialect/Functions.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu {
namespace {

using namespace codegen;
using namespace weave;
using mlir::Value;

constexpr int64_t kVectorsPerTask = 128;

/// The result of a sequential op, as memory to work in.
class ResultBuffer {
public:
  explicit ResultBuffer(KernelContext &kernel) : kernel(kernel), type(kernel.fusion.getType()) {}

  Value load(const Index &index, const Lanes &lanes = {}) const {
    return kernel.b.load(kernel.body.resultBuffer(), type.getElement(), type.getOffset(index),
                         lanes);
  }
  void store(Value value, const Index &index, const Lanes &lanes = {}) const {
    kernel.b.store(value, kernel.body.resultBuffer(), type.getElement(), type.getOffset(index),
                   lanes);
  }

private:
  KernelContext &kernel;
  TensorType type;
};

void emitScatter(KernelContext &kernel, ScatterOp op) {
  CpuBuilder &b = kernel.b;
  ResultBuffer result(kernel);
  ElementType element = op.getType().getElement();
  const Shape &shape = op.getType().getShape();
  int64_t width = kernel.target.lanesOf(element), rowWidth = shape[2] == 1 ? 1 : width;
  Dim vectors = ceilDiv(shape[2], rowWidth);
  kernel.forEachTask({shape[0], ceilDiv(vectors, kVectorsPerTask)}, [&](const Index &task) {
    auto alongRow = [&](llvm::function_ref<void(const Dim &, const Lanes &)> body) {
      Dim first = task[1] * kVectorsPerTask;
      b.vectorLoop(shape[2], rowWidth, first, min(first + kVectorsPerTask, vectors), body);
    };
    auto copy = [&](const Dim &row, const Dim &column, const Lanes &lanes) {
      kernel.body.storeInResult(op.getInput(), {task[0], row, column}, lanes);
    };
    if (shape[2] == 1)
      b.vectorLoop(shape[1], width, 0, ceilDiv(shape[1], width),
                   [&](const Dim &row, const Lanes &lanes) { copy(row, 0, lanes); });
    else
      b.loop(shape[1], [&](const Dim &row) {
        alongRow([&](const Dim &column, const Lanes &lanes) { copy(row, column, lanes); });
      });

    b.loop(shapeOf(op.getIndices())[0], [&](const Dim &i) {
      Value position = kernel.body.valueAt(op.getIndices(), {i}, {});
      b.whenTrue(emitFunction(b, Function::Less, kUInt64, {position, b.emit(shape[1])}), [&] {
        Dim row = b.variable(position, shape[1]);
        alongRow([&](const Dim &column, const Lanes &lanes) {
          Value value = kernel.body.valueAt(op.getUpdates(), {task[0], i, column}, lanes);
          if (op.getAdds())
            value = emitFunction(b, Function::Add, element,
                                 {result.load({task[0], row, column}, lanes), value});
          result.store(value, {task[0], row, column}, lanes);
        });
      });
    });
  });
}

void emitScan(KernelContext &kernel, ScanOp op) {
  CpuBuilder &b = kernel.b;
  // A running total cannot be added up in blocks, so it keeps its accuracy by being wider.
  ElementType element = op.getType().getElement(), wide = element.isFloat() ? kFloat64 : element;
  const Shape &shape = op.getType().getShape();
  int64_t width = shape[2] == 1 ? 1 : kernel.target.lanesOf(element);
  Dim vectors = ceilDiv(shape[2], width);
  Value totals = b.stackArray(b.registerType(wide), shape[2] == 1 ? 1 : kVectorsPerTask * width);
  kernel.forEachTask({shape[0], ceilDiv(vectors, kVectorsPerTask)}, [&](const Index &task) {
    Dim first = task[1] * kVectorsPerTask;
    // A stretch of each row at a time, so that memory is read in order.
    auto alongRow = [&](llvm::function_ref<void(const Dim &, const Lanes &)> body) {
      b.vectorLoop(shape[2], width, first, min(first + kVectorsPerTask, vectors), body);
    };
    auto slot = [&](const Dim &column) { return column - first * width; };
    alongRow([&](const Dim &column, const Lanes &lanes) {
      b.store(emitScalar(b, identityOf(op.getFunction(), wide)), totals, wide, slot(column),
              {lanes.count, lanes.lane});
    });
    b.loop(shape[1], [&](const Dim &step) {
      alongRow([&](const Dim &column, const Lanes &lanes) {
        Index index{task[0], op.getReverse() ? shape[1] - 1 - step : step, column};
        Lanes all{lanes.count, lanes.lane};
        Value value = emitCast(b, kernel.body.valueAt(op.getInput(), index, lanes), element, wide);
        Value before = b.load(totals, wide, slot(column), all);
        Value after = emitFunction(b, op.getFunction(), wide, {before, value});
        b.store(after, totals, wide, slot(column), all);
        ResultBuffer(kernel).store(emitCast(b, op.getExclusive() ? before : after, wide, element),
                                   index, lanes);
      });
    });
  });
}

/// Selects one line's largest elements with a heap of their positions, the worst at its root.
class LineSorter {
public:
  LineSorter(KernelContext &kernel, SortOp op, const Index &task)
      : kernel(kernel), b(kernel.b), heap(kernel), keys(op.getInput()),
        element(typeOf(keys).getElement()), length(shapeOf(keys)[1]), count(op.getCount()),
        outer(task[0]), inner(task[1]) {}

  void emit() {
    b.loop(count, [&](const Dim &i) { heap.store(b.emit(i), at(i)); });
    Dim parents = floorDiv(count, 2);
    b.loop(parents, [&](const Dim &i) { sink(b.emit(parents - 1 - i), parents - 1 - i, count); });

    // Most vectors hold nothing that beats the root. Later positions lose ties.
    int64_t width = kernel.target.lanesOf(element);
    Dim rest = length - count;
    b.vectorLoop(rest, width, 0, ceilDiv(rest, width), [&](const Dim &offset, const Lanes &lanes) {
      Value beatsRoot =
          less(keyAt(heap.load(at(0))), kernel.body.valueAt(keys, at(count + offset), lanes));
      b.whenTrue(emitAcrossLanes(b, Function::Or, kBool, beatsRoot), [&] {
        Dim first = count + offset - lanes.lane;
        b.loop(first, min(first + width, length), length, [&](const Dim &position) {
          Value item = b.emit(position);
          b.whenTrue(less(keyAt(heap.load(at(0))), keyAt(item)), [&] { sink(item, 0, count); });
        });
      });
    });

    b.loop(count - 1, [&](const Dim &i) {
      Dim last = count - 1 - i;
      Value item = heap.load(at(last));
      heap.store(heap.load(at(0)), at(last));
      sink(item, 0, last);
    });
  }

private:
  Index at(const Dim &position) const { return {outer, position, inner}; }
  Value keyAt(Value position) {
    return kernel.body.valueAt(keys, at(b.variable(position, length)), {});
  }
  Value less(Value a, Value c) { return emitFunction(b, Function::Less, element, {a, c}); }
  Value select(Value condition, Value a, Value c) {
    return emitFunction(b, Function::Select, kInt64, {condition, a, c});
  }
  Value isWorse(Value a, Value c) {
    Value keyOfA = keyAt(a), keyOfC = keyAt(c);
    return select(emitFunction(b, Function::Equal, element, {keyOfA, keyOfC}),
                  emitFunction(b, Function::Less, kInt64, {c, a}), less(keyOfA, keyOfC));
  }

  /// Puts `item` into the hole at `start`, and lets it sink within the first `size` entries.
  void sink(Value item, const Dim &start, const Dim &size) {
    Register hole(b, b.emit(start));
    // Levels past the last cost one comparison each.
    Dim levels = count.isConstant() ? Dim(llvm::Log2_64(count.constant())) : min(count, 40);
    b.loop(levels, [&](const Dim &) {
      Dim here = b.variable(hole.get(), count), left = 2 * here + 1;
      b.when({size - 1 - left}, [&] {
        Dim right = min(left + 1, size - 1);
        Value first = heap.load(at(left)), second = heap.load(at(right));
        Value takesRight = isWorse(second, first), child = select(takesRight, second, first);
        heap.store(child, at(here));
        hole.set(select(isWorse(child, item), select(takesRight, b.emit(right), b.emit(left)),
                        b.emit(here)));
      });
    });
    heap.store(item, at(b.variable(hole.get(), count)));
  }

  KernelContext &kernel;
  CpuBuilder &b;
  ResultBuffer heap;
  Value keys;
  ElementType element;
  Dim length, count, outer, inner;
};

} // namespace

std::string emitSequential(KernelContext &kernel) {
  mlir::Operation *root = kernel.fusion.getRoot().getDefiningOp();
  const Shape &shape = kernel.fusion.getType().getShape();
  if (auto scatter = llvm::dyn_cast<ScatterOp>(root))
    emitScatter(kernel, scatter);
  else if (auto scan = llvm::dyn_cast<ScanOp>(root))
    emitScan(kernel, scan);
  else
    kernel.forEachTask({shape[0], shape[2]}, [&](const Index &task) {
      kernel.b.when({shape[1] - 1},
                    [&] { LineSorter(kernel, llvm::cast<SortOp>(root), task).emit(); });
    });
  return root->getName().stripDialect().str();
}

} // namespace opweave::cpu
