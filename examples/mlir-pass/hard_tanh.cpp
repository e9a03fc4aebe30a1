// A compiler with one pass of its own, which turns each tanh into a clamp before kernels are
// formed.
#include <opweave/Operators/Tensor.h>
#include <opweave/passes.h>

#include <mlir/Pass/Pass.h>

using namespace opweave;

struct HardTanh : mlir::PassWrapper<HardTanh, mlir::OperationPass<mlir::ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HardTanh)

  void runOnOperation() override {
    getOperation().walk([](weave::ElementwiseOp op) {
      if (op.getFunction() != weave::Function::Tanh)
        return;
      mlir::OpBuilder builder(op);
      ops::Graph graph(builder, op.getLoc());
      ops::Tensor x(graph, op->getOperand(0));
      op.replaceAllUsesWith(minimum(maximum(x, -1), 1).value());
      op.erase();
    });
  }
};

template <typename T>
bool check(const Result<T> &result) {
  if (!result)
    llvm::errs() << result.error() << '\n';
  return static_cast<bool>(result);
}

int main(int argc, char **argv) {
  if (argc != 3) {
    llvm::errs() << "usage: hard_tanh MODEL.onnx MODEL.so\n";
    return 1;
  }
  mlir::MLIRContext context;
  mlir::ScopedDiagnosticHandler show(&context, [](mlir::Diagnostic &diagnostic) {
    llvm::errs() << diagnostic.getLocation() << ": " << diagnostic << '\n';
  });
  auto model = importGraph(context, Graph::fromFile(argv[1]));

  mlir::PassManager passes(&context, mlir::ModuleOp::getOperationName());
  if (!check(model) || !check(addStage(passes, Stage::Lowered)))
    return 1;
  passes.addPass(std::make_unique<HardTanh>());
  if (!check(addStage(passes, Stage::Weave)) || !check(addStage(passes, Stage::Fused)) ||
      failed(passes.run(model->get())))
    return 1;
  return check(writeArtifact(std::move(*model), argv[2])) ? 0 : 1;
}
