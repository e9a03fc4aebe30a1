// Watches a run, and checks each kernel alone, so that earlier errors do not count against it.
//
// 1. After a launch, its fusion is interpreted on its input buffers and compared with its results.
// 2. Each result is kept until its last reader, and must then be in memory bit for bit. That checks
//    the memory plan, and the aliases, which run no kernel.
#include "opweave/Report/KernelCheck.h"

#include "opweave/Dialect/Model.h"
#include "opweave/Dialect/Weave.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Interpreter/Stored.h"
#include "opweave/Report/Expected.h"
#include "opweave/random.h"

#include "llvm/ADT/ScopeExit.h"

namespace opweave {
namespace {

using namespace weave;

bool haveEqualBits(const HostTensor &a, const HostTensor &b) {
  return llvm::StringRef(a.data(), a.byteCount()) == llvm::StringRef(b.data(), b.byteCount());
}

auto severityOf(const Difference &difference) {
  return std::pair(!difference.meetsContract(), difference.relativeError);
}

class Checker {
public:
  Checker(mlir::func::FuncOp graph, const SymbolValues &symbols, CheckExtent extent)
      : fusions(llvm::to_vector(graph.getOps<FusionOp>())), symbols(symbols), extent(extent) {
    for (FusionOp fusion : fusions)
      for (mlir::Value input : fusion.getInputs())
        lastReaders[input] = fusion;
  }

  /// An `opweave_observer`. No exception may cross the C API.
  static void observe(void *user, size_t, const void *const *buffers, size_t count) {
    auto &checker = *static_cast<Checker *>(user);
    try {
      if (!checker.failure && !checker.isDone())
        checker.checkNext({buffers, count});
    } catch (...) {
      checker.failure = std::current_exception();
    }
  }

  std::vector<KernelVerdict> verdicts;
  std::exception_ptr failure;

private:
  bool isDone() const {
    return extent == CheckExtent::UpToFirstFault && !verdicts.empty() && !verdicts.back().holds();
  }

  void checkNext(std::span<const void *const> buffers) {
    while (next < fusions.size() && fusions[next].getAlias())
      followAlias(fusions[next++]);
    if (next == fusions.size() ||
        buffers.size() != fusions[next]->getNumOperands() + fusions[next]->getNumResults())
      fail("internal error: the artifact's kernels are not those of the plan");
    FusionOp fusion = fusions[next++];

    KernelVerdict verdict;
    std::vector<HostTensor> operands;
    for (auto [input, buffer] : llvm::zip(fusion.getInputs(), buffers)) {
      operands.push_back(readStored(buffer, typeOf(input), symbols));
      if (written.contains(input) && !haveEqualBits(written[input], operands.back()))
        verdict.changedInput = describeNodes(input.getLoc());
    }
    std::vector<HostTensor> results;
    for (auto [result, buffer] : llvm::zip(fusion.getResults(), buffers.subspan(operands.size())))
      results.push_back(written[result] = readStored(buffer, typeOf(result), symbols));
    Expected expected(fusion, [&] { return interpretBlock(*fusion.getBody(), operands, symbols); });
    verdict.difference = std::ranges::max(expected.compareWith(results), {}, severityOf);
    verdicts.push_back(verdict);
    forgetInputs(fusion);
  }

  void followAlias(FusionOp alias) {
    std::vector<HostTensor> operands;
    for (mlir::Value input : alias.getInputs())
      if (written.contains(input))
        operands.push_back(written[input]);
    if (operands.size() == alias.getInputs().size())
      for (auto [result, tensor] :
           llvm::zip(alias.getResults(), interpretBlock(*alias.getBody(), operands, symbols)))
        written[result] = tensor;
    forgetInputs(alias);
  }

  void forgetInputs(FusionOp fusion) {
    for (mlir::Value input : fusion.getInputs())
      if (lastReaders[input] == fusion)
        written.erase(input);
  }

  llvm::SmallVector<FusionOp> fusions;
  size_t next = 0;
  const SymbolValues &symbols;
  CheckExtent extent;
  llvm::DenseMap<mlir::Value, FusionOp> lastReaders;
  llvm::DenseMap<mlir::Value, HostTensor> written;
};

} // namespace

std::vector<KernelVerdict> checkKernels(mlir::func::FuncOp graph, Session &session,
                                        std::span<const HostTensor> inputs,
                                        const SymbolValues &symbols, CheckExtent extent) {
  if (segmentsOf(graph)[0] != graph)
    fail("single kernels cannot be checked in a model with control flow, or with sizes that depend "
         "on data");
  Checker checker(graph, symbols, extent);
  std::vector<opweave_kernel_profile> profile(opweave_model_kernel_count(session.model.get()));
  opweave_context_profile(session.context.get(), profile.data());
  opweave_context_observe(session.context.get(), Checker::observe, &checker);
  llvm::scope_exit stopWatching([&] {
    opweave_context_profile(session.context.get(), nullptr);
    opweave_context_observe(session.context.get(), nullptr, nullptr);
  });
  // The numbers that the interpreter draws.
  opweave_context_set_seed(session.context.get(), 0);
  session.run(inputs);
  if (checker.failure)
    std::rethrow_exception(checker.failure);
  for (auto [verdict, kernel] : llvm::zip(checker.verdicts, profile)) {
    verdict.name = kernel.name;
    verdict.nodes = kernel.source_nodes;
  }
  return std::move(checker.verdicts);
}

} // namespace opweave
