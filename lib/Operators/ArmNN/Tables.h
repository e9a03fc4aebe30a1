#pragma once

#include "opweave/Operators/Adapters.h"
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

/// Arm NN's layers and Compute Library's kernels. The adapters see real numbers:
/// `withArmnnConventions` stands between them and quantized tensors.
namespace opweave::ops {

AdapterTable armnnElements();
AdapterTable armnnMovement();
AdapterTable armnnNetwork();
AdapterTable armnnRecurrent();
AdapterTable armnnComposites();
AdapterTable armnnKernels();

// Conventions.cpp

/// What holds for every layer: InputInfos and OutputInfos say what its integers stand for, and
/// FusedActivation comes last.
Results withArmnnConventions(const Node &node, const Adapter &meaning);

/// An entry of InputInfos or OutputInfos. A stored `q` stands for `scale * (q - offset)`.
struct TensorInfo {
  ElementType type;
  /// Equally long: empty unless it is quantized, and then one entry or one for each along `axis`.
  std::vector<double> scales;
  std::vector<int64_t> offsets;
  int64_t axis = 0;

  bool isQuantized() const { return !scales.empty(); }
  bool isPerAxis() const { return scales.size() > 1; }
  bool operator==(const TensorInfo &) const = default;
};

TensorInfo inputInfo(const Node &n, size_t position);
/// The type is `givenType`, or else the first input's.
TensorInfo outputInfo(const Node &n, size_t position = 0);
/// From OutputInfos, or else from the declared result.
std::optional<ElementType> givenType(const Node &n, size_t position = 0);
ElementType armnnType(const Node &n, llvm::StringRef attribute);
/// Both leave alone what is not quantized. Ties round away from zero.
Tensor toReal(Tensor x, const TensorInfo &info);
Tensor toStored(Tensor x, const TensorInfo &info);
/// Throws for integers, which had no scales if an adapter sees them.
Tensor floatInput(const Node &n, size_t position);
/// Throws if the attribute is given, and is neither 0 nor `count`.
void checkCount(const Node &n, llvm::StringRef attribute, int64_t count);

/// Where DataLayout puts the channels.
int64_t channelAxis(const Node &n, llvm::StringRef attribute = "DataLayout");
/// From the node's DataLayout to the library's, and back.
inline Tensor channelsFirst(const Node &n, Tensor x) { return moveAxis(x, channelAxis(n), 1); }
inline Tensor inDataLayout(const Node &n, Tensor x) { return moveAxis(x, 1, channelAxis(n)); }

// Elements.cpp

/// Applies the ActivationDescriptor in `attribute`, if the node has one.
Tensor activated(const Node &n, llvm::StringRef attribute, Tensor x);

/// Those of Mean or Reduce, each once.
Axes reducedAxes(const Node &n);

// Movement.cpp

/// The elements of a short list. Those that depend on data are measured at run time.
Shape integersIn(Tensor list);
/// A field, or the input that has its name and stands in for it.
Shape shapeIn(const Node &n, llvm::StringRef name);

// Network.cpp: these only move elements, so they serve stored integers too.

/// A convolution's operands in the library's layouts.
struct Convolution {
  Tensor input, weights;
  int64_t groups;
  Window window;
};

/// Of Convolution2d, Convolution3d or DepthwiseConvolution2d.
Convolution convolutionOf(const Node &n);

struct TransposedConvolution {
  Tensor input, weights;
  Window window;
  /// The result's spatial sizes.
  Shape sizes;
};

TransposedConvolution transposedConvolutionOf(const Node &n);
/// Resize's height and width.
Shape resizedSizes(const Node &n);
/// Of Pooling2d or Pooling3d. `x` has its channels first.
Window poolingWindowOf(const Node &n, Tensor x);
/// The two sides of FullyConnected's or BatchMatMul's product.
std::pair<Tensor, Tensor> factorsOf(const Node &n);
/// Input 2, checked against BiasEnabled.
Optional biasOf(const Node &n);

// Lstm.cpp

/// The finished results of an LSTM layer whose input has 8 bits, or gets them on each run.
std::optional<Results> lowerIntegerLstm(const Node &n);

// Integer.cpp

/// The finished results of a layer that has integer arithmetic for these operands.
std::optional<Results> lowerInIntegers(const Node &n);

} // namespace opweave::ops
