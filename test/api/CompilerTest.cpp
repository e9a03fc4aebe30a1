// The public C++ API, through the shared library that is installed.
#include "opweave/compiler.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Parallel.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>

namespace opweave {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Graph scaling(float factor) {
  return GraphBuilder()
      .input("x", OPWEAVE_FLOAT32, {"n"})
      .constant("factor", {OPWEAVE_FLOAT32, 0, nullptr, &factor})
      .node("onnx.Mul", {"x", "factor"}, {"y"})
      .output("y")
      .build("scaling");
}

std::vector<float> run(Context &context, const std::vector<float> &x) {
  auto size = static_cast<int64_t>(x.size());
  auto outputs = context.run({{OPWEAVE_FLOAT32, 1, &size, x.data()}});
  if (!outputs)
    throw std::runtime_error(outputs.error());
  const auto *y = static_cast<const float *>(outputs->front().data);
  return {y, y + outputs->front().shape[0]};
}

/// It outlives the `Model` that it comes from.
Context contextOf(const Result<Model> &model) {
  if (!model)
    throw std::runtime_error(model.error());
  return std::move(*Context::create(*model));
}

std::vector<float> run(const Result<Model> &model, const std::vector<float> &x) {
  Context context = contextOf(model);
  return run(context, x);
}

/// The message of a failure, which must print nothing.
std::string refusal(const Graph &graph, const Options &options = {}) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  Result<Model> model = compile(graph, options);
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_FALSE(model);
  return model.error();
}

constexpr const char *kNegation = R"({"opweave_graph": 1, "outputs": ["y"],
  "inputs": [{"name": "x", "type": "float32", "shape": [2]}],
  "nodes": [{"op": "onnx.Neg", "inputs": ["x"], "outputs": ["y"]}]})";

TEST(Api, CompilesOneGraphWithDifferentOptions) {
  Graph graph = scaling(3);
  Result<Model> open = compile(graph), fixed = compile(graph, {.dims = {{"n", 2}}});
  EXPECT_THAT(run(open, {1, 2, 3}), ElementsAre(3, 6, 9));
  EXPECT_THAT(run(fixed, {1, 2}), ElementsAre(3, 6));
  EXPECT_STREQ(open->inputs().at(0).size_names[0], "n");
  EXPECT_EQ(fixed->outputs().at(0).shape[0], 2);
}

TEST(Api, CompilesBytesAndFiles) {
  EXPECT_THAT(run(compile(Graph::fromBytes(kNegation, "negation")), {1, 2}), ElementsAre(-1, -2));

  std::string stem = testing::TempDir() + "opweave-api-" + std::to_string(getpid());
  std::ofstream(stem + ".json") << kNegation;
  Graph graph = Graph::fromFile(stem + ".json");
  EXPECT_THAT(compileToFile(graph, stem + ".json").error(), HasSubstr("would replace the model"));
  EXPECT_EQ(compileToFile(graph, stem + ".so").error(), "");
  EXPECT_THAT(run(Model::load(stem + ".so"), {1, 2}), ElementsAre(-1, -2));
  EXPECT_EQ(compileToObject(graph, stem + ".o", stem + ".h", "negation").error(), "");
  for (const char *extension : {".json", ".so", ".o", ".h"})
    EXPECT_TRUE(std::filesystem::remove(stem + extension)) << extension;
}

TEST(Api, ContextKeepsItsModelAlive) {
  Context context = contextOf(compile(scaling(2)));
  EXPECT_THAT(run(context, {1}), ElementsAre(2));
  context = contextOf(compile(scaling(5)));
  EXPECT_THAT(run(context, {1}), ElementsAre(5));
  EXPECT_THAT(context.run({}).error(), HasSubstr("1 input(s)"));
}

TEST(Api, ReturnsFaultsInTheModel) {
  EXPECT_THAT(refusal(Graph::fromFile("absent.onnx")), HasSubstr("absent.onnx: cannot read"));
  EXPECT_THAT(refusal(Graph::fromBytes("nonsense", "bytes.onnx")), HasSubstr("bytes.onnx: "));
  auto withNode = [](const std::string &op, const std::string &attributes) {
    return GraphBuilder()
        .input("x", OPWEAVE_FLOAT32, {2, 3})
        .node(op, {"x"}, {"y"}, attributes)
        .output("y")
        .build();
  };
  EXPECT_THAT(refusal(withNode("onnx.Softmux", "{}")), HasSubstr("Softmax"));
  EXPECT_THAT(refusal(withNode("onnx.Softmax", "{axis")), HasSubstr("the attributes of"));
  EXPECT_THAT(refusal(withNode("onnx.Softmax", R"({"axis": 7})")), HasSubstr("axis 7"));
  EXPECT_THAT(refusal(GraphBuilder().constant("w", {OPWEAVE_FLOAT32, 0, nullptr, nullptr}).build()),
              HasSubstr("constant 'w': it has no data"));
}

TEST(Api, ReturnsFaultsInTheOptions) {
  Graph graph = scaling(1);
  EXPECT_THAT(refusal(graph, {.target = "tpu"}), HasSubstr("'tpu' is not a target"));
  EXPECT_THAT(refusal(graph, {.cpu = "z80"}), HasSubstr("'z80' is not a known CPU"));
  EXPECT_THAT(refusal(graph, {.dims = {{"n", -1}}}), HasSubstr("cannot have the size -1"));
  EXPECT_THAT(refusal(graph, {.disabled = {"fuse-op"}}), HasSubstr("did you mean 'fuse-ops'"));
  EXPECT_THAT(compileToFile(graph, "/absent/model.so").error(), HasSubstr("cannot write"));
}

TEST(Api, ThreadsCompileAtOnce) {
  Graph shared = scaling(-1);
  std::vector<std::future<void>> threads;
  for (float first : {10.0F, 20.0F, 30.0F})
    threads.push_back(std::async(std::launch::async, [&, first] {
      for (float factor : {first, first + 1, first + 2}) {
        EXPECT_THAT(run(compile(scaling(factor)), {2}), ElementsAre(2 * factor));
        EXPECT_THAT(run(compile(shared), {factor}), ElementsAre(-factor));
      }
    }));
  for (std::future<void> &thread : threads)
    thread.get();
}

TEST(Api, LeavesTheProcessAsItWas) {
  static llvm::cl::opt<int> option("option-of-the-host", llvm::cl::init(1));
  option = 2;
  llvm::parallel::strategy.ThreadsRequested = 3;
  ASSERT_TRUE(compile(scaling(1)));

  EXPECT_EQ(option, 2);
  EXPECT_EQ(llvm::parallel::strategy.ThreadsRequested, 3U);
  for (int signal : {SIGINT, SIGTERM, SIGSEGV}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    EXPECT_EQ(action.sa_handler, SIG_DFL) << "signal " << signal;
  }
}

} // namespace
} // namespace opweave
