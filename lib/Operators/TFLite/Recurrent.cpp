// The recurrent layers that Arm NN lacks.
#include "opweave/Operators/Lstm.h"

#include "../ArmNN/Integer.h"
#include "Tables.h"

namespace opweave::ops {
namespace {

/// `x` times the transpose of an input. Floats that meet 8-bit weights are quantized on each run.
Tensor timesWeights(const Node &n, Tensor x, size_t position) {
  TensorInfo info = inputInfo(n, position);
  if (!n[0].element().isFloat() || !takesDynamicInputs(info) || info.isPerAxis())
    return matmul(x, transposeMatrices(realInput(n, position)));
  return dynamicMatmul(x, transposeMatrices(n[position]), x.like(info.scales[0]),
                       n.flag("asymmetric_quantize_inputs"));
}

/// Between the order of the node's axes and [steps, batch, ...], either way.
Tensor timeMajor(const Node &n, Tensor x) {
  if (x.rank() != 3)
    fail("a sequence is {}, and must have rank 3", x.type().describe());
  return n.flag("time_major") ? x : moveAxis(x, 1, 0);
}

/// The last state and all of them. The layer's four inputs start at `first`.
States recur(const Node &n, Tensor steps, size_t first, bool isBackward) {
  Tensor projected = timesWeights(n, steps, first) + n[first + 2];
  Tensor initial = conform(n[first + 3], {projected.size(1), projected.size(2)});
  return runSteps(steps.size(0), isBackward, {initial}, [&](Tensor step, const States &states) {
    Tensor sums = timesWeights(n, states[0], first + 1) + gatherAt(projected, step, 0);
    return States{conform(tfliteActivation(n, sums), initial.shape())};
  });
}

Results step(const Node &n) {
  Tensor next = recur(n, unsqueeze(floatInput(n, 0), {0}), 1, false)[0];
  return std::pair(next, next);
}

Results sequence(const Node &n) {
  States states = recur(n, timeMajor(n, floatInput(n, 0)), 1, false);
  return std::pair(timeMajor(n, states[1]), states[0]);
}

/// `run` takes a sequence and a direction. The auxiliary input is at `auxiliary`.
Results bothWays(const Node &n, size_t auxiliary, const std::function<Tensor(Tensor, bool)> &run) {
  for (size_t i = auxiliary + 1; i < n.operands.size(); ++i)
    if (n.hasInput(i) && product(n[i].shape()) != 0)
      fail("weights for an auxiliary input are not supported");
  Tensor x = floatInput(n, 0);
  std::vector<Tensor> outputs{
      timeMajor(n, run(timeMajor(n, x), false)),
      timeMajor(n, run(timeMajor(n, n.optional(auxiliary).value_or(x)), true))};
  return n.flag("merge_outputs") ? Results(concat(outputs, -1)) : outputs;
}

Results bidirectionalRnn(const Node &n) {
  return bothWays(n, 9, [&](Tensor steps, bool isBackward) {
    return recur(n, steps, isBackward ? 5 : 1, isBackward)[1];
  });
}

/// One direction, as Arm NN's layer.
Tensor directedLstm(const Node &n, Tensor steps, bool isBackward) {
  constexpr size_t kWeights = 17, kStates = 1 + 2 * kWeights;
  size_t first = 1 + (isBackward ? kWeights : 0), state = kStates + (isBackward ? 2 : 0);
  std::vector<size_t> positions{0, state, state + 1};
  llvm::append_range(positions, llvm::seq(first, first + kWeights));
  mlir::Builder &builder = n.graph().builder;
  auto infos = llvm::cast_if_present<mlir::ArrayAttr>(n.find("InputInfos"));
  std::vector<mlir::Value> operands;
  std::vector<mlir::Attribute> picked;
  for (size_t position : positions) {
    operands.push_back(n.operands[position]);
    picked.push_back(infos && position < infos.size() ? infos[position]
                                                      : builder.getDictionaryAttr({}));
  }
  operands[0] = (isBackward ? flip(steps, 0) : steps).value();
  static constexpr std::array kActivations{"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH"};
  const auto *activation = llvm::find_if(
      kActivations, [&](const char *name) { return n.is("fused_activation_function", name); });
  mlir::DictionaryAttr attributes = builder.getDictionaryAttr({
      {"ActivationFunc", builder.getI64IntegerAttr(activation - kActivations.begin())},
      {"ClippingThresCell", n.find("cell_clip")},
      {"ClippingThresProj", n.find("proj_clip")},
      {"CifgEnabled", builder.getBoolAttr(!n.hasInput(first))},
      {"PeepholeEnabled", builder.getBoolAttr(n.hasInput(first + 10))},
      {"ProjectionEnabled", builder.getBoolAttr(n.hasInput(first + 15))},
      {"TimeMajor", builder.getBoolAttr(true)},
      {"InputInfos", builder.getArrayAttr(picked)},
      {"DynamicQuantization",
       builder.getAttr<weave::CaseAttr>(n.flag("asymmetric_quantize_inputs") ? "Asymmetric"
                                                                             : "Symmetric")},
  });
  const DialectDefinition &armnn = front::findDialect(*builder.getContext(), "armnn");
  Tensor y = lower(Node(n.graph(), {armnn, "UnidirectionalSequenceLstm", armnn.defaultVersion},
                        operands, std::vector<weave::TensorType>(3), attributes))
                 .back();
  return isBackward ? flip(y, 0) : y;
}

Results basicLstm(const Node &n) {
  Tensor joined = concat(std::array{realInput(n, 0), realInput(n, 1)}, -1),
         memory = realInput(n, 4);
  Tensor sums = matmul(joined, transposeMatrices(realInput(n, 2))) + realInput(n, 3);
  std::vector<Tensor> gates = split(sums, -1, Shape(4, memory.size(-1)));
  LstmCell cell{{sigmoid, tanh, tanh}};
  States next = cell.step(concat(std::array{gates[0], gates[3], gates[2], gates[1]}, -1), memory);
  next.insert(next.end(), {joined, sums});
  for (auto [position, result] : llvm::enumerate(next))
    result = toStored(result, outputInfo(n, position));
  return next;
}

/// The state has the last values of each feature, the oldest first.
Results filterInTime(const Node &n) {
  Tensor features = timesWeights(n, realInput(n, 0), 1), weights = realInput(n, 2);
  int64_t rank = n.integer("rank");
  if (features.rank() != 2 || rank < 1)
    fail("it needs an input of rank 2, and a positive rank");
  Dim batch = features.size(0), count = features.size(1), memory = weights.size(-1);
  TensorInfo info = inputInfo(n, 4);
  Tensor state = concat(std::array{take(reshape(n[4], {batch, count, memory}), 2, 1, memory - 1),
                                   unsqueeze(toStored(features, info), {2})},
                        2);
  Tensor terms = toReal(state, info) * conform(weights, {count, memory});
  Tensor y = squeeze(sum(reshape(terms, {batch, floorDiv(count, rank), memory * rank}), {2}), {2});
  y = tfliteActivation(n, n.hasInput(3) ? y + realInput(n, 3) : y);
  return std::pair(toStored(y, outputInfo(n)), reshape(state, n[4].shape()));
}

} // namespace

AdapterTable tfliteRecurrent() {
  return {{"BASIC_LSTM", basicLstm},
          {"BIDIRECTIONAL_SEQUENCE_LSTM",
           [](const Node &n) { return bothWays(n, 39, std::bind_front(directedLstm, n)); }},
          {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectionalRnn},
          {"RNN", step},
          {"SVDF", filterInTime},
          {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence}};
}

} // namespace opweave::ops
