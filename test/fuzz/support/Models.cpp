#include "Harness.h"
#include "opweave/Codegen/Launches.h"
#include "opweave/Compiler/Pipeline.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Operators/Adapters.h"
#include "opweave/Readers/InMemory.h"

namespace opweave::fuzz {
namespace {

/// Passes turn any exception into a message, and the standard library's tell a user nothing.
void checkMessage(mlir::Diagnostic &diagnostic) {
  std::string text = diagnostic.str();
  for (const char *start : {"std::", "vector::", "map::", "array::", "basic_string", "bad optional",
                            "cannot create std::", "'weave.", "'func."})
    if (text.starts_with(start))
      reportFinding(text);
}

/// Loading the dialects takes far longer than a small model does, but a context frees nothing.
mlir::MLIRContext &contextFor(bool needsNew) {
  constexpr int kMaxUses = 1000;
  static std::unique_ptr<mlir::MLIRContext> context;
  static int usesLeft = 0;
  if (needsNew || usesLeft == 0) {
    mlir::DialectRegistry registry;
    registerDialects(registry);
    context = std::make_unique<mlir::MLIRContext>(registry, mlir::MLIRContext::Threading::DISABLED);
    context->loadDialect<weave::WeaveDialect>();
    context->getDiagEngine().registerHandler(checkMessage);
    usesLeft = needsNew ? 1 : kMaxUses;
  }
  --usesLeft;
  return *context;
}

} // namespace

void compileModel(const std::string &name, std::string_view bytes, std::string_view definitions) {
  static const PipelineOptions options{cpu::Target::named("native")};
  mlir::MLIRContext &context = contextFor(!definitions.empty());
  if (!definitions.empty())
    ops::checkMeanings(context, front::loadDefinitions(context, Json::parse(definitions)));
  Script script;
  // No such folder exists, so the model finds no other files.
  mlir::OwningOpRef<mlir::ModuleOp> model =
      readModelBytes(context, "/dev/null/" + name, bytes, {}, script);
  mlir::PassManager passes(&context, mlir::func::FuncOp::getOperationName());
  for (Stage stage : {Stage::Lowered, Stage::Weave, Stage::Fused})
    addPasses(passes, stage, options);
  if (passes.run(weave::graphOf(*model)).succeeded())
    cpu::describeLaunches(weave::graphOf(*model), options.target);
}

} // namespace opweave::fuzz
