// Finds codes, zero points and scales by the elements that are read, so the views and casts between
// them do not matter, and nothing is ever expanded to the size of the matrix.
#include "CodedMatrix.h"

#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Resampling.h"
#include "opweave/Support/Encodings.h"

#include <numeric>

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;
using Pair = std::array<int64_t, 2>;

/// One element as each of several tensors has it, back to its source.
using Trail = std::vector<Read>;

/// Follows views, and the casts for which `passes` holds.
Trail trailOf(const Read &first,
              llvm::function_ref<bool(ElementType from, ElementType to)> passes) {
  for (Trail trail{first};;) {
    mlir::Operation *op = trail.back().value.getDefiningOp();
    auto cast = llvm::dyn_cast_if_present<ElementwiseOp>(op);
    if (isView(op))
      trail.push_back(movementReads(op, trail.back().index)[0]);
    else if (cast && cast.getFunction() == Function::Cast &&
             passes(typeOf(cast.getInputs()[0]).getElement(), cast.getType().getElement()))
      trail.push_back({cast.getInputs()[0], trail.back().index});
    else
      return trail;
  }
}

bool keepsValues(ElementType from, ElementType to) {
  return to == kFloat32 ? from.bytes <= 2 || from == kInt32
                        : to == kInt32 && from.bytes <= 2 && !isReal(from);
}

/// The operands' trails, if `read` is of a `function` in which codes do not overflow.
std::optional<std::array<Trail, 2>> operandsOf(const Read &read, Function function) {
  auto op = read.value.getDefiningOp<ElementwiseOp>();
  if (!op || op.getFunction() != function ||
      !llvm::is_contained({kFloat32, kInt32}, op.getType().getElement()))
    return std::nullopt;
  return std::array{trailOf({op.getInputs()[0], read.index}, keepsValues),
                    trailOf({op.getInputs()[1], read.index}, keepsValues)};
}

/// Reads tensors that have an element for each block of a matrix.
struct Grid {
  static Dim offsetOf(const Read &read) { return linearize(read.index, shapeOf(read.value)); }

  /// How many steps along `axis` stay at the first element of `read`. All of them count as 0.
  int64_t runOf(const Read &read, int64_t axis) const {
    Dim offset = offsetOf(read);
    if (sizes[axis] == 1 || !offset.uses(index[axis]))
      return 0;
    Dim first = offset.substitute(index[axis], 0);
    for (int64_t run = 1; run < sizes[axis]; ++run)
      if (offset.substitute(index[axis], run) != first)
        return run;
    return 0;
  }

  Pair blocksOf(const Pair &block) const {
    return {llvm::divideCeilSigned(sizes[0], block[0]), llvm::divideCeilSigned(sizes[1], block[1])};
  }

  /// Empty unless `read` has one element for each block, at even steps. With `place`, that is asked
  /// only of one position in each block.
  std::optional<Strided> walkOf(const Read &read, const Pair &block,
                                std::optional<Pair> place = {}) {
    if (!isConstant(shapeOf(read.value)))
      return std::nullopt;
    Dim offset = offsetOf(read);
    Index outer = variables.next(toShape(blocksOf(block)));
    for (int64_t axis : {0, 1})
      if (sizes[axis] > 1)
        offset = offset.substitute(index[axis],
                                   outer[axis] * block[axis] +
                                       (place ? (*place)[axis] : variables.next(block[axis])));
    Strided walk;
    for (const Dim &position : outer) {
      std::optional<Dim> stride = position == 0 ? Dim(0) : offset.strideAlong(position);
      if (!stride || !stride->isConstant())
        return std::nullopt;
      walk.strides.push_back(stride->constant());
      offset = offset - *stride * position;
    }
    walk.start = offset.constant();
    return offset.isConstant() ? std::optional(walk) : std::nullopt;
  }

  /// From the tensor nearest to the source that has an element for each block.
  std::optional<HostTensor> sample(const Trail &trail, const Pair &block) {
    for (const Read &read : llvm::reverse(trail))
      if (std::optional<Strided> walk = walkOf(read, block)) {
        std::optional<HostTensor> source = evaluateConstant(read.value);
        if (!source)
          break;
        Pair blocks = blocksOf(block);
        HostTensor samples(source->type(), {blocks[0], blocks[1]});
        copyStrided(blocks, *source, *walk, samples, {0, rowMajorStrides(blocks)});
        return samples;
      }
    return std::nullopt;
  }

  /// For each position of a word along `axis`, the walk from one word's code to the next. Empty
  /// unless they all take the same even steps.
  std::vector<Strided> walksOfWords(const Read &read, int64_t axis, CodeWord word) {
    Pair block{1, 1}, place{};
    block[axis] = word.length();
    std::vector<Strided> walks;
    for (; place[axis] < std::min(word.length(), sizes[axis]); ++place[axis]) {
      std::optional<Strided> walk = walkOf(read, block, place);
      if (!walk || (!walks.empty() && walk->strides != walks[0].strides))
        return {};
      walks.push_back(*walk);
    }
    return walks;
  }

  static Shape toShape(const Pair &pair) { return {pair[0], pair[1]}; }

  Pair sizes;
  VariableSource variables;
  Index index = variables.next(toShape(sizes));
};

/// Codes that each have a byte.
class Codes {
public:
  explicit Codes(const HostTensor &tensor) : tensor(tensor) {
    HostTensor all = HostTensor::of(kUInt8, {256}, identityOrder(256));
    values = HostTensor(tensor.type(), {256}, all.data(), nullptr).values<double>();
    std::array<bool, 256> occurs{};
    for (uint8_t byte : bytes())
      occurs[byte] = true;
    for (auto [value, isUsed] : llvm::zip(values, occurs))
      if (isUsed) {
        lowest = std::min(lowest, value);
        highest = std::max(highest, value);
      }
  }

  bool fitAround(double center, CodeWord word) const {
    auto bias = static_cast<double>(word.bias());
    return center == std::round(center) && lowest >= center - bias && highest < center + bias;
  }

  HostTensor pack(std::span<const Strided> walks, Pair sizes, int64_t axis, CodeWord word,
                  double center) const {
    std::array<uint32_t, 256> fields{};
    for (auto [field, value] : llvm::zip(fields, values))
      field = static_cast<uint32_t>(static_cast<int64_t>(value - center) & (2 * word.bias() - 1));
    int64_t length = sizes[axis], count = word.length();
    sizes[axis] = llvm::divideCeilSigned(length, count);
    HostTensor words(kInt32, {sizes[0], sizes[1]});
    auto *target = reinterpret_cast<uint32_t *>(words.data());
    const std::vector<int64_t> &strides = walks[0].strides;
    // A band of columns at a time, so that the codes stay in the cache in either order.
    constexpr int64_t kBand = 64;
    for (int64_t band = 0; band < sizes[1]; band += kBand)
      for (int64_t row = 0; row < sizes[0]; ++row)
        for (int64_t column = band; column < std::min(band + kBand, sizes[1]); ++column) {
          int64_t offset = row * strides[0] + column * strides[1];
          int64_t present = std::min(count, length - (axis == 0 ? row : column) * count);
          uint32_t packed = 0;
          for (int64_t i = 0; i < present; ++i)
            packed |= fields[bytes()[walks[i].start + offset]] << word.lowestBitOf(i);
          target[row * sizes[1] + column] = packed;
        }
    return words;
  }

  double lowest = 255, highest = -128;

private:
  std::span<const uint8_t> bytes() const {
    return {reinterpret_cast<const uint8_t *>(tensor.data()), static_cast<size_t>(tensor.size())};
  }

  HostTensor tensor;
  std::vector<double> values;
};

/// The zero points of codes from which `center` is subtracted. Empty if they are all 0.
std::optional<HostTensor> zerosAround(double center, std::vector<double> zeros, const Pair &shape) {
  for (double &zero : zeros)
    zero -= center;
  if (llvm::all_of(zeros, [](double zero) { return zero == 0; }))
    return std::nullopt;
  bool areBytes = llvm::all_of(
      zeros, [](double zero) { return zero == std::clamp(std::round(zero), -128., 127.); });
  return HostTensor::of(areBytes ? kInt8 : kFloat32, {shape[0], shape[1]}, zeros);
}

} // namespace

std::optional<CodedMatrix> CodedMatrix::of(mlir::Value matrix, int64_t axis, bool isForMatmul) {
  const Shape &shape = shapeOf(matrix);
  if (shape.size() != 2 || !isConstant(shape) || product(shape) == 0 ||
      typeOf(matrix).getElement() != kFloat32)
    return std::nullopt;
  Grid grid{{shape[0].constant(), shape[1].constant()}};
  // A float16 model rounds its weights to that type. A matmul's kernel spares them the rounding.
  Read scaled =
      trailOf({matrix, grid.index}, [&](ElementType from, ElementType to) {
        return isForMatmul && (Pair{from.code, to.code} == Pair{kFloat16.code, kFloat32.code} ||
                               Pair{from.code, to.code} == Pair{kFloat32.code, kFloat16.code});
      }).back();
  auto factors = operandsOf(scaled, Function::Mul);
  if (!factors || typeOf(scaled.value).getElement() != kFloat32)
    return std::nullopt;
  auto terms = operandsOf((*factors)[0].back(), Function::Sub);
  const Read &codesRead = (terms ? *terms : *factors)[0].back();
  ElementType type = typeOf(codesRead.value).getElement();
  if (type.bytes != 1 || isReal(type) || type.isBool() || !isConstant(shapeOf(codesRead.value)))
    return std::nullopt;

  CodedMatrix coded{axis, grid.sizes[axis], {2}};
  for (int64_t i : {0, 1}) {
    int64_t run = std::gcd(grid.runOf((*factors)[1].back(), i),
                           terms ? grid.runOf((*terms)[1].back(), i) : 0);
    coded.block[i] = isForMatmul && i != axis ? 1 : run == 0 ? grid.sizes[i] : run;
  }
  auto suitsBlocks = [&](CodeWord word) {
    return !isForMatmul || coded.block[axis] == coded.length ||
           coded.block[axis] % word.length() == 0;
  };
  if (!suitsBlocks({8}))
    return std::nullopt;
  Pair blocks = grid.blocksOf(coded.block);
  std::optional<HostTensor> scales = grid.sample((*factors)[1], coded.block);
  std::optional<HostTensor> zeros =
      terms ? grid.sample((*terms)[1], coded.block) : HostTensor(kInt8, {blocks[0], blocks[1]});
  std::optional<HostTensor> bytes =
      scales && zeros ? evaluateConstant(codesRead.value) : std::nullopt;
  if (!bytes)
    return std::nullopt;

  Codes codes(*bytes);
  auto middle = [&] { return codes.lowest + static_cast<double>(coded.word.bias()); };
  while (!suitsBlocks(coded.word) || !codes.fitAround(middle(), coded.word))
    coded.word.bits *= 2;
  std::vector<Strided> walks = grid.walksOfWords(codesRead, axis, coded.word);
  if (walks.empty())
    return std::nullopt;
  std::vector<double> points = zeros->values<double>();
  double center = codes.fitAround(points[0], coded.word) ? points[0] : middle();
  coded.words = codes.pack(walks, grid.sizes, axis, coded.word, center);
  coded.scales = *scales;
  coded.zeros = zerosAround(center, std::move(points), blocks);
  return coded;
}

Tensor CodedMatrix::decode(Tensor wordsOf, Tensor scalesOf, ops::Optional zerosOf) const {
  constexpr double kWordBits = 8 * CodeWord::kBytes;
  auto bits = static_cast<double>(word.bits);
  Tensor position = cast(wordsOf.graph().iota(word.length()), kInt32);
  Tensor lowestBit = position % CodeWord::kBytes * 8 + position / CodeWord::kBytes * bits;
  Tensor raised = ops::unsqueeze(wordsOf, {axis + 1})
                  << ops::alongAxis(kWordBits - bits - lowestBit, axis + 1, 3);
  Shape shape = wordsOf.shape();
  shape[axis] = shape[axis] * word.length();
  auto along = [&](Tensor x, int64_t count) {
    return ops::take(ops::repeat(cast(x, kFloat32), axis, count), axis, 0, length);
  };
  Tensor codes = along(ops::reshape(raised >> (kWordBits - bits), shape), 1);
  return (zerosOf ? codes - along(*zerosOf, block[axis]) : codes) * along(scalesOf, block[axis]);
}

} // namespace opweave
