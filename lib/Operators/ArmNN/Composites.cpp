// Layers that stand for several operators, or for one that is defined elsewhere.
#include "Tables.h"
#include "opweave/Operators/Detection.h"

namespace opweave::ops {
namespace {

Results detectionPostProcess(const Node &n) {
  Tensor encodings = floatInput(n, 0), scores = floatInput(n, 1), anchors = floatInput(n, 2);
  Graph &graph = n.graph();
  int64_t classes = n.integer("NumClasses"), perBox = n.integer("MaxClassesPerDetection");
  DetectionLimits limits{n.integer("MaxDetections"), n.real("NmsScoreThreshold"),
                         n.real("NmsIouThreshold")};
  std::vector scales{n.real("ScaleY"), n.real("ScaleX"), n.real("ScaleH"), n.real("ScaleW")};
  if (std::min({classes, perBox, limits.count}) < 1 || llvm::is_contained(scales, 0))
    fail("NumClasses, MaxDetections, MaxClassesPerDetection and the four scales must not be 0");
  if (encodings.rank() != 3 || scores.rank() != 3)
    fail("its box encodings and scores must be [1, boxes, values]");
  Dim count = encodings.size(1), background = scores.size(2) - classes;
  graph.require(encodings.size(2) - 4, "a box's encoding needs at least 4 values");
  graph.require(min(background, 1 - background),
                "a box needs NumClasses scores, perhaps after one for the background");
  auto rowsOf = [&](Tensor x) { return squeeze(conform(x, {1, count, x.size(2)}), {0}); };
  Tensor offsets = take(rowsOf(encodings), 1, 0, 4) / graph.vector(encodings.element(), scales);
  AnchoredBoxes boxes{offsets, conform(anchors, {count, 4})};
  scores = take(rowsOf(scores), 1, background, classes);
  Detections found = n.flag("UseRegularNms")
                         ? detectByClass(boxes, scores, limits, n.integer("DetectionsPerClass"))
                         : detectByBox(boxes, scores, limits, perBox);
  std::vector<Tensor> results;
  for (Tensor rows : {found.boxes, found.classes, found.scores})
    results.push_back(
        unsqueeze(padAxis(rows, 0, 0, Dim(limits.count) * perBox - rows.size(0)), {0}));
  results.push_back(unsqueeze(found.count, {0}));
  for (Tensor &result : results)
    result = cast(result, offsets.element());
  return results;
}

void checkSlots(const Node &n, llvm::StringRef inputs, llvm::StringRef outputs) {
  checkCount(n, inputs, std::ssize(n.operands));
  checkCount(n, outputs, std::ssize(n.results));
}

Results addMulAdd(const Node &n) {
  checkSlots(n, "NumInputSlots", "NumOutputSlots");
  if (n.operands.size() != 4 || n.resultCount() > 2)
    fail("AddMulAdd has 4 inputs, and 1 or 2 outputs");
  Tensor sum = n[0] + n[1], y = sum * n[2] + n[3];
  return n.resultCount() == 1 ? Results(y) : Results(std::pair(sum, y));
}

Results callOperator(const Node &n) {
  checkSlots(n, "NumInputs", "NumOutputs");
  checkSlots(n, "NumInputSlots", "NumOutputSlots");
  std::string callee = n.text("Operator");
  auto [dialectName, name] = llvm::StringRef(callee).split('.');
  if (name.empty())
    fail("Operator is '{}', and must be DIALECT.NAME", callee);
  mlir::MLIRContext *context = n.graph().context();
  const DialectDefinition &dialect = front::findDialect(*context, dialectName.str());
  Node call(n.graph(), {dialect, name, dialect.defaultVersion}, n.operands,
            std::vector<weave::TensorType>(n.resultCount()), mlir::DictionaryAttr::get(context));
  call.depth = n.depth + 1;
  return lower(call);
}

} // namespace

AdapterTable armnnComposites() {
  return {{"DetectionPostProcess", detectionPostProcess},
          {"Fused", addMulAdd},
          {"PreCompiled", callOperator},
          {"StandIn", callOperator}};
}

} // namespace opweave::ops
