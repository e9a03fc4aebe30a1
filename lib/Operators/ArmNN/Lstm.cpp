// The four LSTM layers are one cell, whose operands have the same names in each. On 8-bit tensors
// the products are integers that pass through the output stage. The rest is real arithmetic, which
// is rounded wherever the layer has a scale.
#include "opweave/Operators/Lstm.h"

#include "Integer.h"

namespace opweave::ops {
namespace {

/// The scale of a gate's sums where the layer gives none. It covers -8 to 8.
constexpr double kUsualGateScale = 1.0 / 4096;
/// How many times finer than its layer norm's weights a bias is.
constexpr double kNormBiasSteps = 1024;

std::optional<size_t> positionIn(std::span<const ValueDefinition> values, std::string_view name) {
  auto found = std::ranges::find(values, name, &ValueDefinition::name);
  return found == values.end() ? std::nullopt : std::optional<size_t>(found - values.begin());
}

Tensor clipped(Tensor x, double limit) {
  return limit > 0 ? clamp(x, x.like(-limit), x.like(limit)) : x;
}

/// The operands and options of any of the layers.
class Layer {
public:
  explicit Layer(const Node &node)
      : n(node), units(operand("InputToOutputWeights").size(0)),
        outputs(operand("RecurrentToOutputWeights").size(-1)) {
    bool isCoupled = n.flag("CifgEnabled"), hasPeepholes = n.flag("PeepholeEnabled");
    if (isCoupled)
      gates.erase(gates.begin());
    for (const char *name : {"InputToInputWeights", "RecurrentToInputWeights", "InputGateBias"})
      checkUse(name, !isCoupled, "CifgEnabled");
    for (std::string gate : {"Input", "Output", "Forget", "Cell"}) {
      bool exists = llvm::is_contained(gates, gate);
      checkUse("CellTo" + gate + "Weights", exists && hasPeepholes, "PeepholeEnabled");
      checkUse(gate + "LayerNormWeights", exists && isNormalized(), "LayerNormEnabled");
    }
    checkUse("ProjectionWeights", isProjected(), "ProjectionEnabled");
    if (!isProjected())
      checkUse("ProjectionBias", false, "ProjectionEnabled");
    if (n[0].rank() != (isSequence() ? 3 : 2))
      fail("its input is {}, and must have rank {}", n[0].type().describe(), isSequence() ? 3 : 2);
  }

  bool isNormalized() const { return n.flag("LayerNormEnabled"); }
  bool isProjected() const { return n.flag("ProjectionEnabled"); }
  bool isSequence() const { return n.op.name == "UnidirectionalSequenceLstm"; }
  double cellLimit() const { return numberIn({"ClippingThresCell", "CellClip"}); }
  double projectionLimit() const { return numberIn({"ClippingThresProj", "ProjectionClip"}); }
  double numberIn(std::initializer_list<llvm::StringRef> names) const {
    const auto *given = llvm::find_if(names, [&](llvm::StringRef name) { return n.has(name); });
    return given == names.end() ? 0 : n.real(*given);
  }

  bool has(const std::string &name) const {
    std::optional<size_t> position = positionIn(n.op.definition->operands, name);
    return position && n.hasInput(*position);
  }
  size_t position(const std::string &name) const {
    return positionIn(n.op.definition->operands, name).value();
  }
  size_t result(const std::string &name) const {
    return positionIn(n.op.definition->results, name).value();
  }
  Tensor operand(const std::string &name) const { return n[position(name)]; }
  TensorInfo info(const std::string &name) const { return inputInfo(n, position(name)); }
  /// The real values, whether or not the conventions have converted them.
  Tensor real(const std::string &name) const {
    Tensor x = toReal(operand(name), info(name));
    return x.element().isFloat() ? x : floatInput(n, position(name));
  }

  static std::string biasName(const std::string &gate) {
    return gate == "Cell" ? "CellBias" : gate + "GateBias";
  }

  /// Joins what `partOf` gives for each gate, which must be of `shape`.
  Tensor joined(const Shape &shape, const std::function<Tensor(const std::string &)> &partOf,
                size_t skippedLast = 0) const {
    std::vector<Tensor> parts;
    for (const std::string &gate : llvm::drop_end(gates, skippedLast))
      parts.push_back(conform(partOf(gate), shape));
    return concat(parts, 0);
  }

  /// [steps, batch, inputs]
  Tensor steps() const {
    if (!isSequence())
      return unsqueeze(n[0], {0});
    return n.flag("TimeMajor") ? n[0] : moveAxis(n[0], 1, 0);
  }

  Tensor state(const std::string &name, const Dim &size) const {
    Shape shape{steps().size(1), size};
    return has(name) ? conform(real(name), shape)
                     : broadcastTo(real("InputToOutputWeights").like(0), shape);
  }

  /// `normBias` is asked for only with a layer norm.
  LstmCell cell(const std::function<Tensor(const std::string &)> &normBias) const {
    Activation activation = cellActivation();
    LstmCell cell{{sigmoid, activation, activation}};
    if (n.flag("CifgEnabled"))
      cell.coupling = LstmCell::Coupling::InputFromForget;
    if (n.flag("PeepholeEnabled"))
      cell.peepholes = joined(
          {units}, [&](const std::string &gate) { return real("CellTo" + gate + "Weights"); }, 1);
    if (isNormalized()) {
      cell.normScales =
          joined({units}, [&](const std::string &gate) { return real(gate + "LayerNormWeights"); });
      cell.normBias = joined({units}, normBias);
    }
    cell.keep = [limit = cellLimit()](Tensor memory) { return clipped(memory, limit); };
    return cell;
  }

  /// From the last hidden state, the last memory, and the hidden states of all steps.
  Results results(const States &states) const {
    Tensor all = !isSequence()         ? states[0]
                 : n.flag("TimeMajor") ? states[2]
                                       : moveAxis(states[2], 0, 1);
    std::vector<Tensor> values;
    for (const ValueDefinition &value : n.op.definition->results)
      if (value.name == "scratchBuffer")
        values.push_back(broadcastTo(all.like(0), {all.size(0), units * std::ssize(gates)}));
      else
        values.push_back(value.name == "output" ? all : states[value.name == "cellStateOut"]);
    return values;
  }

  const Node &n;
  const Dim units, outputs;
  /// In the order of `LstmCell::Gate`.
  std::vector<std::string> gates{"Input", "Output", "Forget", "Cell"};

private:
  void checkUse(const std::string &name, bool isUsed, const char *option) const {
    if (positionIn(n.op.definition->operands, name) && has(name) != isUsed)
      fail("input '{}' is {}; see whether {} is right", name,
           isUsed ? "missing" : "given, but would not be used", option);
  }

  Activation cellActivation() const {
    auto bounded = [](double low, double high) {
      return [=](Tensor x) { return clamp(x, x.like(low), x.like(high)); };
    };
    switch (n.has("ActivationFunc") ? n.integer("ActivationFunc") : 4) {
    case 0:
      return [](Tensor x) { return x; };
    case 1:
      return relu;
    case 2:
      return bounded(-1, 1);
    case 3:
      return bounded(0, 6);
    case 4:
      return tanh;
    case 6:
      return sigmoid;
    default:
      fail("ActivationFunc is {}, and must be from 0 to 4, or 6", n.integer("ActivationFunc"));
    }
  }
};

/// Multiplies by the weights of several gates, each of `shape`, side by side.
Activation productWith(const Layer &layer, const std::vector<std::string> &names,
                       const Shape &shape) {
  bool isDynamic = quantizesInputs(layer.n) && llvm::all_of(names, [&](const std::string &name) {
                     return takesDynamicInputs(layer.info(name)) && !layer.info(name).isPerAxis();
                   });
  std::vector<Tensor> parts, scales;
  for (const std::string &name : names) {
    parts.push_back(conform(isDynamic ? layer.operand(name) : layer.real(name), shape));
    if (isDynamic)
      scales.push_back(broadcastTo(layer.n[0].like(layer.info(name).scales[0]), {shape[0]}));
  }
  Tensor weights = transposeMatrices(concat(parts, 0));
  if (!isDynamic)
    return [=](Tensor x) { return matmul(x, weights); };
  return [=, all = concat(scales, 0),
          isAsymmetric = layer.n.is("DynamicQuantization", "Asymmetric")](Tensor x) {
    return dynamicMatmul(x, weights, all, isAsymmetric);
  };
}

Results realLstm(const Node &n) {
  Layer layer(n);
  floatInput(n, 0);
  auto weightsFrom = [&](const std::string &source, const Dim &size) {
    std::vector<std::string> names;
    for (const std::string &gate : layer.gates)
      names.push_back(source + gate + "Weights");
    return productWith(layer, names, {layer.units, size});
  };
  auto biasOf = [&](const std::string &gate) { return layer.real(Layer::biasName(gate)); };
  Activation recur = weightsFrom("RecurrentTo", layer.outputs);
  Tensor x = layer.steps(), projected = weightsFrom("InputTo", x.size(2))(x);
  if (!layer.isNormalized())
    projected = projected + layer.joined({layer.units}, biasOf);
  LstmCell cell = layer.cell(biasOf);
  auto emit = [&](Tensor hidden) {
    if (!layer.isProjected())
      return hidden;
    Tensor y = productWith(layer, {"ProjectionWeights"}, {layer.outputs, layer.units})(hidden);
    return clipped(layer.has("ProjectionBias") ? y + layer.real("ProjectionBias") : y,
                   layer.projectionLimit());
  };
  States initial{layer.state("outputStateIn", layer.outputs),
                 layer.state("cellStateIn", layer.units)};
  return layer.results(runSteps(x.size(0), false, initial, [&](Tensor step, const States &states) {
    States next = cell.step(recur(states[0]) + gatherAt(projected, step, 0), states[1]);
    return States{conform(emit(next[0]), states[0].shape()), next[1]};
  }));
}

class IntegerLstm {
public:
  explicit IntegerLstm(const Node &n)
      : n(n), layer(n), output(stateInfo("output", "outputStateIn", n[0].element())),
        memory(stateInfo("cellStateOut", "cellStateIn", kInt16)), hidden(output) {
    if (double scale = layer.numberIn({"HiddenStateScale"}); scale > 0 && layer.isProjected())
      hidden = {output.type, {scale}, {n.integer("HiddenStateZeroPoint")}};
    else if (layer.isProjected())
      fail("a projection needs a HiddenStateScale");
    for (const std::string &gate : layer.gates) {
      double scale = layer.numberIn({gate + "IntermediateScale"});
      if (!(scale > 0) && layer.isNormalized())
        fail("a layer norm needs a positive {}IntermediateScale", gate);
      gateScales.push_back(scale > 0 ? scale : kUsualGateScale);
    }
  }

  Results lower() const {
    Tensor x = layer.steps();
    Tensor projected = gateProducts("InputTo", x.size(2), layer.info("input"))(x);
    // QuantizedLstm has one sum for both products, so only that saturates.
    if (n.op.name != "QuantizedLstm")
      projected = saturated(projected);
    Activation recur = gateProducts("RecurrentTo", layer.outputs, output), emit = emitter();
    Tensor scales = layer.joined({layer.units}, [&](const std::string &gate) {
      return broadcastTo(n.graph().vector(kFloat32, std::vector{scaleOf(gate)}), {layer.units});
    });
    LstmCell cell = layer.cell([&](const std::string &gate) {
      return cast(layer.operand(Layer::biasName(gate)), kFloat32) *
             (tensorInfo(gate + "LayerNormWeights").scales[0] / kNormBiasSteps);
    });
    cell.keep = [&, clip = cell.keep](Tensor next) {
      return toReal(toStored(clip(next), memory), memory);
    };
    States initial{storedState(), layer.state("cellStateIn", layer.units)};
    States last = runSteps(x.size(0), false, initial, [&](Tensor step, const States &states) {
      Tensor sums = saturated(recur(states[0]) + gatherAt(projected, step, 0));
      States next = cell.step(cast(sums, kFloat32) * scales, states[1]);
      return States{conform(emit(next[0]), states[0].shape()), next[1]};
    });
    last[1] = toStored(last[1], memory);
    return layer.results(last);
  }

private:
  static Tensor saturated(Tensor sums) {
    return clamp(sums, sums.like(INT16_MIN), sums.like(INT16_MAX));
  }

  double scaleOf(const std::string &gate) const {
    return gateScales[llvm::find(layer.gates, gate) - layer.gates.begin()];
  }

  TensorInfo tensorInfo(const std::string &name) const {
    TensorInfo info = layer.info(name);
    if (info.scales.size() != 1)
      fail("input '{}' needs one scale in entry {} of InputInfos", name, layer.position(name));
    return info;
  }

  /// A state's result has the quantization of its input, unless it has its own.
  TensorInfo stateInfo(const std::string &result, const std::string &input,
                       ElementType usual) const {
    TensorInfo info = outputInfo(n, layer.result(result));
    info.type = givenType(n, layer.result(result)).value_or(usual);
    if (info.scales.size() == 1)
      return info;
    if (!layer.has(input))
      fail("output '{}' needs one scale in entry {} of OutputInfos", result, layer.result(result));
    return tensorInfo(input);
  }

  Tensor storedState() const {
    if (layer.has("outputStateIn") && layer.info("outputStateIn") == output)
      return conform(layer.operand("outputStateIn"), {layer.steps().size(1), layer.outputs});
    return toStored(layer.state("outputStateIn", layer.outputs), output);
  }

  Tensor offsetOf(const TensorInfo &info) const {
    return n.graph().constant(HostTensor::of(info.type, {}, info.offsets));
  }

  /// A bias is in the units of the products that it is added to.
  Tensor integerBias(const std::string &name) const {
    if (layer.operand(name).element() != kInt32)
      fail("input '{}' must be int32", name);
    return layer.operand(name);
  }

  /// Multiplies by the weights of all gates, and gives sums in the units of each.
  Activation gateProducts(const std::string &source, const Dim &size,
                          const TensorInfo &from) const {
    if (!layer.units.isConstant())
      fail("the sizes of its weights must be fixed");
    auto nameOf = [&](const std::string &gate) { return source + gate + "Weights"; };
    Tensor weights = transposeMatrices(layer.joined(
        {layer.units, size}, [&](const std::string &gate) { return layer.operand(nameOf(gate)); }));
    Tensor offsets = layer.joined({layer.units}, [&](const std::string &gate) {
      return broadcastTo(offsetOf(tensorInfo(nameOf(gate))), {layer.units});
    });
    Optional bias;
    if (source == "InputTo" && !layer.isNormalized())
      bias = layer.joined({layer.units}, [&](const std::string &gate) {
        return integerBias(Layer::biasName(gate));
      });
    OutputStage stage{{}, -1};
    for (const std::string &gate : layer.gates)
      stage.scales.insert(
          stage.scales.end(), layer.units.constant(),
          FixedPoint::of(from.scales[0] * tensorInfo(nameOf(gate)).scales[0] / scaleOf(gate)));
    return [=, zero = offsetOf(from)](Tensor x) {
      Tensor sums = integerMatmul(x, zero, weights, offsets);
      return applyOutputStage(bias ? sums + *bias : sums, stage);
    };
  }

  /// From the real hidden state to the stored output.
  Activation emitter() const {
    if (!layer.isProjected())
      return [this](Tensor x) { return toStored(x, output); };
    TensorInfo weights = tensorInfo("ProjectionWeights");
    OutputStage stage{{FixedPoint::of(hidden.scales[0] * weights.scales[0] / output.scales[0])}};
    stage.offset = output.offsets[0];
    stage.type = output.type;
    if (layer.projectionLimit() > 0) {
      auto steps = static_cast<int64_t>(
          std::min(layer.projectionLimit() / output.scales[0], double{INT16_MAX}));
      stage.low = stage.offset - steps;
      stage.high = stage.offset + steps;
    }
    return [this, weights, stage](Tensor x) {
      Tensor sums =
          integerMatmul(toStored(x, hidden), offsetOf(hidden),
                        transposeMatrices(layer.operand("ProjectionWeights")), offsetOf(weights));
      return applyOutputStage(
          layer.has("ProjectionBias") ? sums + integerBias("ProjectionBias") : sums, stage);
    };
  }

  const Node &n;
  Layer layer;
  TensorInfo output, memory, hidden;
  std::vector<double> gateScales;
};

} // namespace

std::optional<Results> lowerIntegerLstm(const Node &n) {
  if (!armnnRecurrent().contains(n.op.name) || n.has("FusedActivation"))
    return std::nullopt;
  if (n[0].element().isFloat() && quantizesInputs(n))
    return realLstm(n);
  if (n[0].element().bytes != 1 || inputInfo(n, 0).scales.size() != 1)
    return std::nullopt;
  return IntegerLstm(n).lower();
}

AdapterTable armnnRecurrent() {
  return {{"Lstm", realLstm},
          {"QLstm", realLstm},
          {"QuantizedLstm", realLstm},
          {"UnidirectionalSequenceLstm", realLstm}};
}

} // namespace opweave::ops
