// What reports and kernel checks make of tensors that share memory.
#include "TestModel.h"
#include "opweave/Interpreter/Stored.h"
#include "opweave/Report/KernelCheck.h"
#include "opweave/Report/LiveBytes.h"
#include "opweave/Support/Files.h"

#include <gtest/gtest.h>

#include <set>

namespace opweave::test {
namespace {

TEST(LiveBytes, AreTheUnionOfAddresses) {
  Random random(0);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<facts::Tensor> tensors;
    std::set<int64_t> addresses;
    for (int64_t count = random.between(1, 5); count > 0; --count) {
      int64_t pitch = random.between(1, 12), run = random.between(1, pitch);
      int64_t offset = random.between(0, 40), rows = random.between(1, 30);
      facts::Footprint footprint{offset, (rows - 1) * pitch + run, run, pitch};
      EXPECT_EQ(footprint.bytes(), rows * run);
      tensors.push_back({.space = facts::Space::Workspace, .footprint = footprint});
      for (int64_t i = 0; i < rows * run; ++i)
        addresses.insert(offset + i / run * pitch + i % run);
    }
    EXPECT_EQ(facts::countLiveBytes(tensors, 2), (Sizes{std::ssize(addresses), 0}));
  }
}

TEST(ReadStored, SkipsTheGapsOfAPitch) {
  mlir::MLIRContext context;
  context.loadDialect<weave::WeaveDialect>();
  weave::TensorType type =
      weave::TensorType::of(&context, {2, 3}, kInt64).withLayout(Layout::parse("aB5b"));
  Sizes memory{1, 2, 3, -1, -1, 4, 5, 6};
  EXPECT_EQ(readStored(memory.data(), type, {}).values<int64_t>(), (Sizes{1, 2, 3, 4, 5, 6}));
}

TEST(KernelCheck, FindsAResultThatThePlanOverwrites) {
  auto recipe = [](ModelBuilder &model) {
    ops::Tensor first = ops::matmul(model.input({8, 8}), model.input({8, 8}));
    ops::Tensor second = ops::matmul(model.input({8, 8}), model.input({8, 8}));
    return std::vector{ops::matmul(first, second)};
  };
  for (bool isSpoiled : {false, true}) {
    TestModel model(recipe, 0, {cpu::Target::named("native")});
    model.compilation.advanceTo(Stage::Fused);
    mlir::func::FuncOp graph = model.compilation.graph();
    weave::FusionOp last = llvm::to_vector(graph.getOps<weave::FusionOp>()).back();
    auto writerOf = [&](int i) { return last.getInputs()[i].getDefiningOp<weave::FusionOp>(); };
    if (isSpoiled)
      writerOf(0).setOffsets(writerOf(1).getOffsets());

    TemporaryFile artifact("so");
    cpu::writeArtifact(graph, model.compilation.target(), artifact.path(), {});
    Session session(artifact.path(), 1);
    std::vector<KernelVerdict> verdicts =
        checkKernels(graph, session, model.runs[0], {}, CheckExtent::AllKernels);
    EXPECT_EQ(std::ranges::any_of(verdicts, [](auto &each) { return !!each.changedInput; }),
              isSpoiled);
  }
}

} // namespace
} // namespace opweave::test
