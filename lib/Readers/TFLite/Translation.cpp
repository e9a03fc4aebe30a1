// Each operator becomes the Arm NN layer that means the same. One that has none becomes the
// `tflite` op of its own name.
#include "Translation.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/STLExtras.h"

#include <functional>

namespace opweave::tflite {
namespace {

using Rule = std::function<Translation(const Operation &, const Fields &)>;
using Rules = std::map<std::string, Rule, std::less<>>;
using Positions = std::vector<size_t>;

Translation layer(const std::string &name, Fields attributes = {},
                  std::optional<Positions> operands = {}) {
  return {"armnn." + name, std::move(attributes), std::move(operands)};
}

Rule always(const Translation &translation) {
  return [=](const Operation &, const Fields &) { return translation; };
}

Translation own(const Operation &op, const Fields &options) {
  return {"tflite." + op.name, options};
}

Fields function(const char *name, double a = 0, double b = 0) {
  return {{"Function", name}, {"A", a}, {"B", b}};
}

const std::map<std::string, Fields> &activations() {
  static const std::map<std::string, Fields> kActivations{
      {"ELU", function("Elu", 1)},
      {"HARD_SWISH", function("HardSwish")},
      {"LOGISTIC", function("Sigmoid")},
      {"RELU", function("ReLu")},
      {"RELU6", function("BoundedReLu", 6, 0)},
      {"RELU_0_TO_1", function("BoundedReLu", 1, 0)},
      {"RELU_N1_TO_1", function("BoundedReLu", 1, -1)},
      {"SQUARE", function("Square")},
      {"TANH", function("TanH", 1, 1)}};
  return kActivations;
}

Rules elementwiseRules() {
  Rules rules;
  auto add = [&](const char *name, const std::map<std::string, std::string> &operations) {
    for (const auto &[builtin, operation] : operations)
      rules[builtin] = always(layer(name, {{"Operation", operation}}));
  };
  add("ElementwiseBinary", {{"ADD", "Add"},
                            {"DIV", "Div"},
                            {"MAXIMUM", "Maximum"},
                            {"MINIMUM", "Minimum"},
                            {"MUL", "Mul"},
                            {"POW", "Power"},
                            {"SQUARED_DIFFERENCE", "SqDiff"},
                            {"SUB", "Sub"}});
  add("ElementwiseUnary", {{"ABS", "Abs"},
                           {"CEIL", "Ceil"},
                           {"EXP", "Exp"},
                           {"LOG", "Log"},
                           {"LOGICAL_NOT", "LogicalNot"},
                           {"NEG", "Neg"},
                           {"RSQRT", "Rsqrt"},
                           {"SIN", "Sin"},
                           {"SQRT", "Sqrt"}});
  add("Comparison", {{"EQUAL", "Equal"},
                     {"GREATER", "Greater"},
                     {"GREATER_EQUAL", "GreaterOrEqual"},
                     {"LESS", "Less"},
                     {"LESS_EQUAL", "LessOrEqual"},
                     {"NOT_EQUAL", "NotEqual"}});
  add("LogicalBinary", {{"LOGICAL_AND", "LogicalAnd"}, {"LOGICAL_OR", "LogicalOr"}});
  for (const auto &[builtin, descriptor] : activations())
    rules[builtin] = always(layer("Activation", descriptor));
  rules["LEAKY_RELU"] = [](const Operation &, const Fields &options) {
    return layer("Activation", function("LeakyReLu", realOf(options, "alpha")));
  };
  rules["GELU"] = [](const Operation &op, const Fields &options) {
    return flagOf(options, "approximate") ? own(op, options)
                                          : layer("Activation", function("Gelu"));
  };
  rules["DEQUANTIZE"] = [](const Operation &op, const Fields &) {
    return quantizationOf(op.input(0)) ? layer("Dequantize") : Translation{"tflite.CAST"};
  };
  rules["FLOOR"] = always(layer("Floor"));
  rules["PRELU"] = always(layer("Prelu"));
  rules["QUANTIZE"] = always(layer("Quantize"));
  return rules;
}

/// The fields of every layer with windows. Each takes those that it has.
Fields windowFields(const Fields &options, bool hasBias) {
  return {{"DataLayout", options.contains("stride_d") ? "NDHWC" : "NHWC"},
          {"PadToSame", textOf(options, "padding") == "SAME"},
          {"StrideX", integerOf(options, "stride_w")},
          {"StrideY", integerOf(options, "stride_h")},
          {"StrideZ", integerOf(options, "stride_d")},
          {"DilationX", integerOf(options, "dilation_w_factor", 1)},
          {"DilationY", integerOf(options, "dilation_h_factor", 1)},
          {"DilationZ", integerOf(options, "dilation_d_factor", 1)},
          {"PoolWidth", integerOf(options, "filter_width")},
          {"PoolHeight", integerOf(options, "filter_height")},
          {"BiasEnabled", hasBias}};
}

/// How a layer with float inputs and 8-bit weights quantizes those inputs.
std::string dynamicQuantization(const Operation &op, size_t weights, bool isAsymmetric) {
  if (op.output().type() != schema::TensorType::FLOAT32 || !quantizationOf(op.input(weights)))
    return "None";
  return isAsymmetric ? "Asymmetric" : "Symmetric";
}

Rule convolution(const std::string &name) {
  return [=](const Operation &op, const Fields &options) {
    Fields fields = windowFields(options, op.hasInput(2));
    std::optional<Quantization> weights = quantizationOf(op.input(1));
    fields["DynamicQuantization"] = dynamicQuantization(
        op, 1, op.name != "CONV_2D" || (weights && !llvm::all_equal(weights->scales)));
    return layer(name, fields);
  };
}

Rule pooling(const char *algorithm) {
  return [=](const Operation &, const Fields &options) {
    Fields fields = windowFields(options, false);
    fields["PoolType"] = algorithm;
    return layer("Pooling2d", fields);
  };
}

Translation transposedConvolution(const Operation &op, const Fields &options) {
  Fields fields = windowFields(options, op.hasInput(3));
  fields["DynamicQuantization"] = dynamicQuantization(op, 1, true);
  fields["OutputShapeEnabled"] = true;
  return layer("TransposeConvolution2d", fields, Positions{2, 1, 3, 0});
}

Translation fullyConnected(const Operation &op, const Fields &options) {
  if (textOf(options, "weights_format").starts_with("SHUFFLED"))
    fail("shuffled weights are not supported; convert the model again");
  return layer("FullyConnected",
               {{"BiasEnabled", op.hasInput(2)},
                {"TransposeWeightMatrix", true},
                {"KeepDims", flagOf(options, "keep_num_dims")},
                {"DynamicQuantization",
                 dynamicQuantization(op, 1, flagOf(options, "asymmetric_quantize_inputs"))}});
}

Translation batchMatmul(const Operation &op, const Fields &options) {
  return layer("BatchMatMul",
               {{"TransposeX", flagOf(options, "adj_x")},
                {"TransposeY", flagOf(options, "adj_y")},
                {"DynamicQuantization",
                 dynamicQuantization(op, 1, flagOf(options, "asymmetric_quantize_inputs"))}});
}

Translation localResponse(const Operation &, const Fields &options) {
  return layer("Normalization", {{"DataLayout", "NHWC"},
                                 {"NormSize", 2 * integerOf(options, "radius") + 1},
                                 {"Alpha", realOf(options, "alpha")},
                                 {"Beta", realOf(options, "beta")},
                                 {"K", realOf(options, "bias")}});
}

Rule reduction(const char *operation) {
  return [=](const Operation &op, const Fields &options) {
    std::vector<int64_t> axes = op.integers(1);
    // No axes would mean all of them.
    if (axes.empty())
      return layer("MemCopy", {}, Positions{0});
    return layer("Reduce",
                 {{"ReduceOperation", operation},
                  {"vAxis", axes},
                  {"KeepDims", flagOf(options, "keep_dims")}},
                 Positions{0});
  };
}

int64_t onlyInteger(const Operation &op, size_t position) {
  std::vector<int64_t> values = op.integers(position);
  if (values.size() != 1)
    fail("input {} must have one element", position);
  return values[0];
}

Rule argExtreme(const char *which) {
  return [=](const Operation &op, const Fields &) {
    bool isWide = op.output().type() == schema::TensorType::INT64;
    return layer("ArgMinMax",
                 {{"Function", which},
                  {"Axis", onlyInteger(op, 1)},
                  {"Output_Type", isWide ? "Signed64" : "Signed32"}},
                 Positions{0});
  };
}

Rule resize(const char *method) {
  return [=](const Operation &, const Fields &options) {
    return layer("Resize", {{"Method", method},
                            {"DataLayout", "NHWC"},
                            {"AlignCorners", flagOf(options, "align_corners")},
                            {"HalfPixelCenters", flagOf(options, "half_pixel_centers")}});
  };
}

Translation multinomial(const Operation &op, const Fields &) {
  return {
      "tflite.MULTINOMIAL",
      {{"sample_size", onlyInteger(op, 1)}, {"dtype", int64_t{elementTypeOf(op.output()).code}}},
      Positions{0}};
}

Rules networkRules() {
  return {
      {"ARG_MAX", argExtreme("Max")},
      {"ARG_MIN", argExtreme("Min")},
      {"AVERAGE_POOL_2D", pooling("Average")},
      {"BATCH_MATMUL", batchMatmul},
      {"CONV_2D", convolution("Convolution2d")},
      {"CONV_3D", convolution("Convolution3d")},
      {"DEPTHWISE_CONV_2D", convolution("DepthwiseConvolution2d")},
      {"FULLY_CONNECTED", fullyConnected},
      {"L2_NORMALIZATION", always(layer("L2Normalization", {{"DataLayout", "NHWC"}}))},
      {"L2_POOL_2D", pooling("L2")},
      {"LOCAL_RESPONSE_NORMALIZATION", localResponse},
      {"LOG_SOFTMAX", always(layer("LogSoftmax"))},
      {"MAX_POOL_2D", pooling("Max")},
      {"MEAN", reduction("Mean")},
      {"MULTINOMIAL", multinomial},
      {"REDUCE_ALL", reduction("Min")},
      {"REDUCE_ANY", reduction("Max")},
      {"REDUCE_MAX", reduction("Max")},
      {"REDUCE_MIN", reduction("Min")},
      {"REDUCE_PROD", reduction("Prod")},
      {"RESIZE_BILINEAR", resize("Bilinear")},
      {"RESIZE_NEAREST_NEIGHBOR", resize("NearestNeighbor")},
      {"SOFTMAX",
       [](const Operation &, const Fields &options) {
         return layer("Softmax", {{"Beta", realOf(options, "beta")}});
       }},
      {"SUM", reduction("Sum")},
      {"TRANSPOSE_CONV", transposedConvolution},
  };
}

Translation reshape(const Operation &op, const Fields &options) {
  if (op.hasInput(1) &&
      (flatbuffers::VectorLength(op.input(1).shape()) == 1 || !options.contains("new_shape")))
    return layer("Reshape");
  auto found = options.find("new_shape");
  Field shape = found != options.end() ? found->second : listOf(op.output().shape());
  // Old converters write a scalar's shape so.
  if (shape == Field(std::vector<int64_t>{0}))
    shape = std::vector<int64_t>();
  return layer("Reshape", {{"TargetShape", shape}}, Positions{0});
}

Translation padding(const Operation &op, const Fields &options) {
  if (op.name == "MIRROR_PAD")
    return layer(
        "Pad", {{"PaddingMode", textOf(options, "mode") == "SYMMETRIC" ? "Symmetric" : "Reflect"}});
  std::optional<Quantization> stored = quantizationOf(op.output());
  return layer("Pad", {{"PadValue", stored ? stored->zeroPoints[0] : 0}});
}

Rule byBlocks(const std::string &name) {
  return [=](const Operation &op, const Fields &) {
    return layer(name, {{"DataLayout", "NHWC"}, {"BlockShape", op.integers(1)}}, Positions{0, 2});
  };
}

Rule withOption(const std::string &name, const char *field, const char *option) {
  return [=](const Operation &, const Fields &options) {
    return layer(name, {{field, integerOf(options, option)}, {"DataLayout", "NHWC"}});
  };
}

Translation stridedSlice(const Operation &, const Fields &options) {
  return layer("StridedSlice", {{"BeginMask", integerOf(options, "begin_mask")},
                                {"EndMask", integerOf(options, "end_mask")},
                                {"EllipsisMask", integerOf(options, "ellipsis_mask")},
                                {"NewAxisMask", integerOf(options, "new_axis_mask")},
                                {"ShrinkAxisMask", integerOf(options, "shrink_axis_mask")},
                                {"EndIsOffset", flagOf(options, "offset")}});
}

Rules movementRules() {
  return {
      {"BATCH_TO_SPACE_ND", byBlocks("BatchToSpaceNd")},
      {"BROADCAST_TO", always(layer("BroadcastTo"))},
      {"CONCATENATION", withOption("Concat", "ConcatAxis", "axis")},
      {"DENSIFY", always(layer("MemCopy"))},
      {"DEPTH_TO_SPACE", withOption("DepthToSpace", "BlockSize", "block_size")},
      {"GATHER",
       [](const Operation &op, const Fields &options) {
         return flagOf(options, "batch_dims")
                    ? own(op, options)
                    : layer("Gather", {{"Axis", integerOf(options, "axis")}});
       }},
      {"GATHER_ND", always(layer("GatherNd"))},
      {"MIRROR_PAD", padding},
      {"PACK", withOption("Stack", "Axis", "axis")},
      {"PAD", padding},
      {"PADV2", padding},
      {"RANK", always(layer("Rank"))},
      {"RESHAPE", reshape},
      {"REVERSE_V2", always(layer("ReverseV2"))},
      {"SLICE", always(layer("Slice"))},
      {"SPACE_TO_BATCH_ND", byBlocks("SpaceToBatchNd")},
      {"SPACE_TO_DEPTH", withOption("SpaceToDepth", "BlockSize", "block_size")},
      {"STRIDED_SLICE", stridedSlice},
      {"TILE", always(layer("Tile"))},
      {"TRANSPOSE", always(layer("Transpose"))},
  };
}

Translation lstm(const Operation &op, const Fields &options) {
  if (textOf(options, "kernel_type") == "BASIC")
    return {"tflite.BASIC_LSTM"};
  if (flagOf(options, "diagonal_recurrent_tensors"))
    fail("diagonal recurrent weights are not supported");
  static const std::map<std::string, int64_t> kCodes{
      {"NONE", 0}, {"RELU", 1}, {"RELU6", 3}, {"TANH", 4}};
  std::string activation = textOf(options, "fused_activation_function");
  if (!kCodes.contains(activation))
    fail("the activation '{}' is not supported in an LSTM", activation);
  Fields fields{{"ActivationFunc", kCodes.at(activation)},
                {"ClippingThresCell", realOf(options, "cell_clip")},
                {"ClippingThresProj", realOf(options, "proj_clip")},
                {"CifgEnabled", !op.hasInput(1)},
                {"PeepholeEnabled", op.hasInput(11)},
                {"ProjectionEnabled", op.hasInput(16)},
                {"LayerNormEnabled", op.hasInput(21)},
                {"TimeMajor", flagOf(options, "time_major")},
                {"DynamicQuantization",
                 dynamicQuantization(op, 2, flagOf(options, "asymmetric_quantize_inputs"))}};
  constexpr std::array kScales{"InputIntermediateScale", "ForgetIntermediateScale",
                               "CellIntermediateScale", "OutputIntermediateScale",
                               "HiddenStateScale"};
  if (op.intermediates.size() == kScales.size())
    for (auto [i, name] : llvm::enumerate(kScales))
      if (const auto *stored = op.intermediate(i).quantization();
          stored && flatbuffers::VectorLength(stored->scale()) > 0) {
        fields[name] = listOf<double>(stored->scale())[0];
        if (std::vector<int64_t> zeros = listOf(stored->zero_point()); !zeros.empty())
          fields["HiddenStateZeroPoint"] = zeros[0];
      }
  bool isStep = op.name == "LSTM";
  Translation found = layer(isStep ? "Lstm" : "UnidirectionalSequenceLstm", fields,
                            Positions{0,  18, 19, 1,  2,  3,  4,  5,  6,  7,  8,  9,
                                      10, 11, 12, 13, 14, 15, 16, 17, 20, 21, 22, 23});
  found.firstOutput = isStep ? 3 : 2;
  found.updates = {{18, found.firstOutput - 2}, {19, found.firstOutput - 1}};
  found.keepsState = isStep;
  return found;
}

/// Its result after the output is the next value of the variable.
Translation withState(const Operation &op, const Fields &options) {
  Translation found = own(op, options);
  found.updates = {{4, 1}};
  found.keepsState = op.name != "UNIDIRECTIONAL_SEQUENCE_RNN";
  return found;
}

Rules recurrentRules() {
  return {{"LSTM", lstm},
          {"RNN", withState},
          {"SVDF", withState},
          {"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm},
          {"UNIDIRECTIONAL_SEQUENCE_RNN", withState}};
}

Translation detection(const Fields &options) {
  return layer("DetectionPostProcess",
               {{"MaxDetections", integerOf(options, "max_detections")},
                {"MaxClassesPerDetection", integerOf(options, "max_classes_per_detection")},
                {"DetectionsPerClass", integerOf(options, "detections_per_class", 100)},
                {"NmsScoreThreshold", realOf(options, "nms_score_threshold")},
                {"NmsIouThreshold", realOf(options, "nms_iou_threshold")},
                {"NumClasses", integerOf(options, "num_classes")},
                {"UseRegularNms", flagOf(options, "use_regular_nms")},
                {"ScaleX", realOf(options, "x_scale")},
                {"ScaleY", realOf(options, "y_scale")},
                {"ScaleW", realOf(options, "w_scale")},
                {"ScaleH", realOf(options, "h_scale")}});
}

/// MediaPipe's operators have LiteRT's C structs as options.
Fields mediaPipeOptions(const Operation &op, const std::vector<std::string> &names) {
  constexpr int64_t kSame = 1;
  Fields fields;
  for (auto [name, value] : llvm::zip(names, op.customInts(names.size())))
    fields[name] = value;
  fields["padding"] = integerOf(fields, "padding") == kSame ? "SAME" : "VALID";
  return fields;
}

Translation translateCustom(const Operation &op) {
  if (op.name == "TFLite_Detection_PostProcess")
    return detection(op.customOptions());
  if (op.name == "Convolution2DTransposeBias")
    return layer(
        "TransposeConvolution2d",
        windowFields(mediaPipeOptions(op, {"padding", "stride_w", "stride_h"}), op.hasInput(2)));
  if (op.name == "MaxPoolingWithArgmax2D" || op.name == "MaxUnpooling2D")
    return own(op, mediaPipeOptions(
                       op, {"padding", "stride_w", "stride_h", "filter_width", "filter_height"}));
  if (op.name.starts_with("Flex"))
    fail("this is an operator of TensorFlow itself; convert the model without SELECT_TF_OPS");
  return {op.name};
}

/// The first converters gave a dynamic-range layer's signed weights the type uint8.
bool hasMislabeledWeights(const Operation &op) {
  llvm::StringRef name = op.name;
  return (llvm::is_contained({"EMBEDDING_LOOKUP", "FULLY_CONNECTED", "SVDF"}, name) ||
          name.ends_with("CONV_2D") || name.ends_with("LSTM") || name.ends_with("RNN")) &&
         op.output().type() == schema::TensorType::FLOAT32 && op.has(schema::TensorType::UINT8);
}

/// Most others would take their bits for integers.
bool takesComplexNumbers(const std::string &name) {
  return llvm::is_contained({"COMPLEX_ABS", "CONCATENATION", "EXPAND_DIMS", "GATHER", "IMAG",
                             "PACK", "PAD", "REAL", "RESHAPE", "RFFT2D", "SHAPE", "SLICE",
                             "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE", "UNPACK"},
                            name);
}

} // namespace

Translation translate(const Operation &operation) {
  if (operation.has(schema::TensorType::COMPLEX64) && !takesComplexNumbers(operation.name))
    fail("it is not supported on complex numbers");
  if (hasMislabeledWeights(operation))
    fail("float inputs with uint8 weights are not supported; convert the model again");
  if (operation.isCustom)
    return translateCustom(operation);
  Fields options = operation.builtinOptions();
  // These take their activation as an option.
  static const Rules kRecurrent = recurrentRules();
  if (kRecurrent.contains(operation.name))
    return kRecurrent.at(operation.name)(operation, options);

  static const Rules kRules = [] {
    Rules all = elementwiseRules();
    all.merge(networkRules());
    all.merge(movementRules());
    return all;
  }();
  auto rule = kRules.find(operation.name);
  if (rule == kRules.end())
    return own(operation, options);
  Translation found = rule->second(operation, options);
  if (std::string fused = textOf(options, "fused_activation_function");
      !fused.empty() && fused != "NONE") {
    if (!activations().contains(fused))
      fail("the fused activation {} is not supported", fused);
    found.activation = activations().at(fused);
  }
  return found;
}

} // namespace opweave::tflite
