// Matrix products and convolutions. Floats accumulate as doubles, and integers wrap.
#include "Evaluate.h"

namespace opweave::interpreter {
namespace {

/// `sums[i] += factor * values[i]`
template <typename T>
void accumulate(T *sums, T factor, const T *values, int64_t count) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  for (int64_t i = 0; i < count; ++i)
    sums[i] = static_cast<T>(Wrapping(sums[i]) + Wrapping(factor) * Wrapping(values[i]));
}

template <typename T>
void matmul(const HostTensor &input, const HostTensor &weights, HostTensor &result) {
  std::span<const int64_t> shape = weights.shape();
  int64_t depth = input.shape().back(), columns = shape.back(), rows = result.size() / columns;
  int64_t rowsPerBatch = rows / countOf(shape.first(shape.size() - 2));
  std::vector<T> a = input.values<T>(), b = weights.values<T>(), sums(result.size());
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t k = 0; k < depth; ++k)
      accumulate(&sums[row * columns], a[row * depth + k],
                 &b[(row / rowsPerBatch * depth + k) * columns], columns);
  result.write<T>(0, sums);
}

template <typename T>
void conv(weave::ConvOp op, const HostTensor &input, const HostTensor &weights,
          const SymbolValues &symbols, HostTensor &result) {
  std::span<const int64_t> filter = weights.shape(), window = filter.subspan(3);
  int64_t groups = filter[0], outputs = filter[1], inputs = filter[2], taps = countOf(window);
  int64_t batch = result.shape()[0], pixels = result.size() / (batch * groups * outputs);
  std::vector<T> w = weights.values<T>(), sums(result.size());
  std::vector<int64_t> shiftedShape = result.shape();
  shiftedShape[1] = groups * inputs;
  Index index = VariableSource().next(toShape(shiftedShape));

  for (int64_t tap = 0; tap < taps; ++tap) {
    // What this tap sees of each channel at each output pixel.
    HostTensor shifted(input.type(), shiftedShape);
    std::fill_n(shifted.data(), shifted.byteCount(), static_cast<char>(op.getFill()));
    copyRead(op.getInputRead(index, index[1], delinearize(tap, toShape(window))), index, symbols,
             input, shifted);
    std::vector<T> x = shifted.values<T>();
    for (int64_t plane = 0; plane < batch * groups * outputs; ++plane)
      for (int64_t i = 0; i < inputs; ++i)
        accumulate(&sums[plane * pixels], w[(plane % (groups * outputs) * inputs + i) * taps + tap],
                   &x[(plane / outputs * inputs + i) * pixels], pixels);
  }
  result.write<T>(0, sums);
}

} // namespace

void evaluateMatmul(const HostTensor &input, const HostTensor &weights, HostTensor &result) {
  if (result.type().isFloat())
    matmul<double>(input, weights, result);
  else
    matmul<int64_t>(input, weights, result);
}

void evaluateConv(weave::ConvOp op, const HostTensor &input, const HostTensor &weights,
                  const SymbolValues &symbols, HostTensor &result) {
  if (result.type().isFloat())
    conv<double>(op, input, weights, symbols, result);
  else
    conv<int64_t>(op, input, weights, symbols, result);
}

} // namespace opweave::interpreter
