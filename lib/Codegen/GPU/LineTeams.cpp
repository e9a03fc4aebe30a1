#include "LineTeams.h"

namespace opweave::gpu {

Record select(const Number &condition, Record then, const Record &otherwise) {
  for (auto [first, second] : llvm::zip(then, otherwise))
    first = condition.select(first, second);
  return then;
}

RecordRegister::RecordRegister(const Record &initial) : form(initial) {
  for (const Number &field : initial)
    registers.emplace_back(*field.b, field.value);
}

Record RecordRegister::get() const {
  Record record = form;
  for (auto [field, slot] : llvm::zip(record, registers))
    field.value = slot.get();
  return record;
}

void RecordRegister::set(const Record &record) const {
  for (auto [field, slot] : llvm::zip(record, registers))
    slot.set(field.value);
}

LineTeams::LineTeams(KernelContext &kernel, int64_t size)
    : size(size), kernel(kernel), b(kernel.b), result(kernel.fusion.getType()),
      stride(result.getShape()[2] == 1 ? 1 : kThreads / size) {}

int64_t LineTeams::sizeFor(const KernelContext &kernel, const Dim &length) {
  weave::FusionOp fusion = kernel.fusion;
  const Shape &shape = fusion.getType().getShape();
  int64_t lines = estimate(shape[0] * shape[2]);
  int64_t size = teamSizeFor(kernel.target, lines, estimate(length), shape[2] == 1);
  // Threads that would otherwise idle are there in case the lines turn out to be long.
  return length.isConstant() ? size : std::max(size, kThreads / teamSizeFor(lines));
}

void LineTeams::forEachLine(const Dim &parts, codegen::KernelBuilder::Body body) {
  Shape lines{result.getShape()[0], result.getShape()[2]};
  Dim count = product(lines);
  int64_t atOnce = kThreads / size;
  kernel.forEachWorkgroup({parts, ceilDiv(count, atOnce)}, kThreads, [&](const Index &workgroup) {
    member = size == 1 ? 0 : b.variable(mod(floorDiv(kernel.thread, stride), size), size);
    Dim position = workgroup[1] * atOnce +
                   (stride == 1 ? floorDiv(kernel.thread, size) : mod(kernel.thread, atOnce));
    linesAfter = mod(count, atOnce) == 0 ? 0 : count - 1 - position;
    line = delinearize(b.variable(min(position, count - 1), count), lines);
    body(workgroup[0]);
  });
}

void LineTeams::ifOwnLine(llvm::function_ref<void()> body) { b.when({linesAfter}, body); }

Number LineTeams::read(mlir::Value tensor, const Dim &position) const {
  return {&b, kernel.body.valueAt(tensor, at(position), {}), weave::typeOf(tensor).getElement()};
}

Number LineTeams::loadResult(const Dim &position) const {
  ElementType element = result.getElement();
  return {&b, b.load(kernel.body.resultBuffer(), element, result.getOffset(at(position)), {}),
          element};
}

void LineTeams::storeResult(const Number &value, const Dim &position) const {
  b.store(value.to(result.getElement()).value, kernel.body.resultBuffer(), result.getElement(),
          result.getOffset(at(position)), {});
}

Number LineTeams::number(const Dim &dim) const {
  return {&b, b.emit(dim), b.indexBits == 32 ? kInt32 : kInt64};
}

Record LineTeams::exchange(Record record, int64_t mask) {
  return exchangeThreads(std::move(record), mask * stride);
}

Record LineTeams::exchangeThreads(Record record, int64_t mask) {
  if (mask < kernel.target.subgroupSize) {
    for (Number &field : record)
      field.value = mask == 0 ? field.value : b.exchange(field.value, mask);
    return record;
  }
  std::vector<Values> words;
  size_t next = 0;
  for (const Number &field : record)
    for (mlir::Value word : words.emplace_back(b.toWords(field.value))) {
      if (next == mailboxes.size())
        mailboxes.push_back(b.shared(b.getI32Type(), kThreads, /*hasQuads=*/false));
      b.storeShared({word}, mailboxes[next++], kernel.thread);
    }
  b.barrier();
  Dim partner = b.variable((number(kernel.thread) ^ static_cast<double>(mask)).value, kThreads);
  next = 0;
  for (auto [field, parts] : llvm::zip(record, words)) {
    for (mlir::Value &word : parts)
      word = b.loadShared(mailboxes[next++], partner, 1)[0];
    field.value = b.fromWords(parts, field.value.getType());
  }
  b.barrier();
  return record;
}

LineTeams::Totals LineTeams::scan(const Record &record, const Record &identity, Combine combine) {
  return scanThreads(size, stride, {identity, record}, combine);
}

LineTeams::Totals LineTeams::scanWorkgroup(const Record &record, const Record &identity,
                                           Combine combine) {
  return scanThreads(kThreads, 1, {identity, record}, combine);
}

// Blocks of threads double at each step, and the later half takes in the total of the earlier.
LineTeams::Totals LineTeams::scanThreads(int64_t count, int64_t step, Totals totals,
                                         Combine combine) {
  for (int64_t distance = step; distance < count * step; distance *= 2) {
    Record other = exchangeThreads(totals.all, distance);
    Number isEarlier = (number(kernel.thread) & static_cast<double>(distance)).equals(0);
    totals.before = select(isEarlier, totals.before, combine(other, totals.before));
    totals.all =
        combine(select(isEarlier, totals.all, other), select(isEarlier, other, totals.all));
  }
  return totals;
}

} // namespace opweave::gpu
