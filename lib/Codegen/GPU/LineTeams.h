#pragma once

#include "Skeletons.h"
#include "TeamSize.h"
#include "opweave/Codegen/Numbers.h"

namespace opweave::gpu {

using codegen::Number;
/// Scalars that travel together.
using Record = llvm::SmallVector<Number, 3>;

Record select(const Number &condition, Record then, const Record &otherwise);

/// A `Register` for each scalar of a record.
class RecordRegister {
public:
  explicit RecordRegister(const Record &initial);
  Record get() const;
  void set(const Record &record) const;

private:
  Record form;
  std::vector<Register> registers;
};

/// Gives each line along axis 1 of a sequential op's result to a team of threads. Neighbouring
/// threads take neighbouring elements, whether those are of one line or not.
class LineTeams {
public:
  /// The teams have `size` threads, a power of two.
  LineTeams(KernelContext &kernel, int64_t size);
  /// The size that suits lines of `length` that are read once.
  static int64_t sizeFor(const KernelContext &kernel, const Dim &length);

  /// Runs `body` in `parts` teams for each line, and tells it which part it has.
  void forEachLine(const Dim &parts, codegen::KernelBuilder::Body body);
  /// Threads past the last line repeat it, since all must meet at the barriers. They must not
  /// store.
  void ifOwnLine(llvm::function_ref<void()> body);

  Index at(const Dim &position) const { return {line[0], position, line[1]}; }
  Number read(mlir::Value tensor, const Dim &position) const;
  Number loadResult(const Dim &position) const;
  void storeResult(const Number &value, const Dim &position) const;
  /// An index, as an integer of its width.
  Number number(const Dim &dim) const;

  /// The record of the member whose number differs in the bits of `mask`. This and the rest need
  /// all threads of the workgroup.
  Record exchange(Record record, int64_t mask);

  struct Totals {
    Record before, all;
  };
  using Combine = llvm::function_ref<Record(const Record &, const Record &)>;
  /// Combines the records of the members before this one, and those of all.
  Totals scan(const Record &record, const Record &identity, Combine combine);
  /// The same over the threads of the workgroup.
  Totals scanWorkgroup(const Record &record, const Record &identity, Combine combine);

  const int64_t size;
  Dim member;

private:
  Record exchangeThreads(Record record, int64_t mask);
  Totals scanThreads(int64_t count, int64_t step, Totals totals, Combine combine);

  KernelContext &kernel;
  GpuBuilder &b;
  weave::TensorType result;
  /// Between the threads of a team.
  int64_t stride;
  Index line;
  Dim linesAfter;
  /// One array for each word of a record.
  std::vector<GpuBuilder::Shared> mailboxes;
};

/// Each emits a kernel's loops, and returns a word on its schedule.
std::string emitScatter(KernelContext &kernel, weave::ScatterOp op);
std::string emitScan(KernelContext &kernel, weave::ScanOp op);
std::string emitSort(KernelContext &kernel, weave::SortOp op);

} // namespace opweave::gpu
