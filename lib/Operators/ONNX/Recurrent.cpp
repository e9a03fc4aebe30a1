#include "Tables.h"
#include "opweave/Operators/Lstm.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {
namespace {

std::vector<Activation> activationsOf(const Node &n, const std::vector<std::string> &usual,
                                      size_t directions) {
  std::vector<std::string> names;
  if (n.attributes.get("activations"))
    for (mlir::Attribute name : n.get<mlir::ArrayAttr>("activations"))
      names.push_back(llvm::cast<mlir::StringAttr>(name).str());
  else
    for (size_t i = 0; i < directions; ++i)
      llvm::append_range(names, usual);
  // RNN's default lists two, so models do too, even for one direction.
  if (usual.size() == 1 && names.size() == 2)
    names.resize(directions);

  auto listed = [&](const char *name) {
    return n.has(name) ? n.get<mlir::DenseF64ArrayAttr>(name).asArrayRef()
                       : llvm::ArrayRef<double>();
  };
  llvm::ArrayRef<double> alphas = listed("activation_alpha"), betas = listed("activation_beta");
  std::vector<Activation> activations;
  for (auto [i, name] : llvm::enumerate(names)) {
    Activation activation = onnxActivation(name, alphas, betas);
    // The limit is for the gates. An LSTM's third function takes the cell, which is not one.
    if (n.has("clip") && i % usual.size() != 2)
      activation = [activation, limit = n.real("clip")](Tensor x) {
        return activation(clamp(x, x.like(-limit), x.like(limit)));
      };
    activations.push_back(activation);
  }
  return activations;
}

/// With `layout`, the batch comes first.
Optional stepsFirst(const Node &n, size_t position) {
  return n.hasInput(position) && n.flag("layout") ? transpose(n[position], {1, 0, 2})
                                                  : n.optional(position);
}

Recurrence recurrenceOf(const Node &n, const std::vector<std::string> &usual) {
  auto direction = static_cast<Recurrence::Direction>(
      n.choice("direction", {"forward", "reverse", "bidirectional"}));
  if (n.has("hidden_size"))
    n.graph().requireZero(n[2].size(-1) - n.integer("hidden_size"),
                          "hidden_size differs from the size of R");
  return {*stepsFirst(n, 0),
          n[1],
          n[2],
          n.optional(3),
          stepsFirst(n, 5),
          n.optional(4),
          activationsOf(n, usual, direction == Recurrence::Direction::Both ? 2 : 1),
          direction};
}

Results inLayout(const Node &n, std::vector<Tensor> results) {
  if (n.flag("layout"))
    for (Tensor &result : results)
      result = transpose(result, result.rank() == 4 ? Axes{2, 0, 1, 3} : Axes{1, 0, 2});
  return results;
}

Results lstmOf(const Node &n, const Activation &recall) {
  Recurrence layer = recurrenceOf(n, {"Sigmoid", "Tanh", "Tanh"});
  Optional peepholes;
  if (n.hasInput(7))
    peepholes = conform(n[7], {n[2].size(0), n[2].size(-1) * 3});
  return inLayout(n, lstm(layer, stepsFirst(n, 6), peepholes, n.flag("input_forget"), recall));
}

Tensor roundedToBytes(Tensor x) {
  auto [scale, zeroPoint] = chooseQuantization(x, kUInt8);
  return dequantize(quantize(x, scale, zeroPoint, kUInt8), scale, zeroPoint);
}

/// com.microsoft's. Its weights are transposed, and their scales and zero points come last.
Results quantizedLstm(const Node &n) {
  Node real = n;
  real.operands[0] = roundedToBytes(n[0]).value();
  for (size_t i : {1, 2}) {
    auto laid = [&](Tensor x) { return broadcastTo(unsqueeze(flatten(x, 1), {1}), n[i].shape()); };
    real.operands[i] =
        transpose(dequantize(n[i], laid(n[6 + 2 * i]), laid(n[7 + 2 * i])), {0, 2, 1}).value();
  }
  return lstmOf(real, roundedToBytes);
}

} // namespace

AdapterTable onnxRecurrent() {
  return {
      {"DynamicQuantizeLSTM", quantizedLstm},
      {"GRU",
       [](const Node &n) {
         return inLayout(n,
                         gru(recurrenceOf(n, {"Sigmoid", "Tanh"}), n.flag("linear_before_reset")));
       }},
      {"LSTM", [](const Node &n) { return lstmOf(n, std::identity()); }},
      {"RNN", [](const Node &n) { return inLayout(n, rnn(recurrenceOf(n, {"Tanh"}))); }},
  };
}

} // namespace opweave::ops
