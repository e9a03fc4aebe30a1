// The operators of the domain com.microsoft whose weights alone are quantized. Each dequantizes all
// its weights, and the pass `pack-codes` keeps that from happening in memory.
#include "Quantized.h"

#include <bit>

namespace opweave::ops {
namespace {

/// From this `accuracy_level` on, MatMulNBits may round its input to int8.
constexpr int64_t kInt8Accuracy = 4;
constexpr int64_t kMinBlock = 16, kMaxSize = int64_t{1} << 30;

// clang-format off
constexpr std::array<std::array<double, 16>, 2> kBnb4Levels{{
    {0, 1 / 192., 2 / 3., 1, 1 / 3., 0.5, 1 / 6., 0.25,
     -0., -1 / 192., -2 / 3., -1, -1 / 3., -0.5, -1 / 6., -0.25},
    {-1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635,
     -0.18477343022823334, -0.09105003625154495, 0, 0.07958029955625534, 0.16093020141124725,
     0.24611230194568634, 0.33791524171829224, 0.44070982933044434, 0.5626170039176941,
     0.7229568362236023, 1}}};
// clang-format on

int64_t bitsOfCodes(const Node &n) {
  int64_t bits = n.integer("bits");
  if (bits != 2 && bits != 4 && bits != 8)
    fail("bits is {}, and must be 2, 4 or 8", bits);
  return bits;
}

int64_t sizeIn(const Node &n, const char *name) {
  int64_t size = n.integer(name);
  if (size < 1 || size > kMaxSize)
    fail("{} is {}, and must be from 1 to {}", name, size, kMaxSize);
  return size;
}

int64_t blockSizeOf(const Node &n) {
  int64_t block = sizeIn(n, "block_size");
  if (block < kMinBlock || !std::has_single_bit<uint64_t>(block))
    fail("block_size is {}, and must be a power of two from {}", block, kMinBlock);
  return block;
}

/// The fields of `bits` bits in each byte along the last axis, the lowest first.
Tensor fieldsOf(Tensor bytes, int64_t bits) {
  if (bits == 8)
    return bytes;
  std::vector<Tensor> planes;
  for (int64_t shift = 0; shift < 8; shift += bits) {
    Tensor plane = shift == 0 ? bytes : bytes >> static_cast<double>(shift);
    planes.push_back(shift + bits == 8 ? plane : plane & ((1 << bits) - 1));
  }
  Shape shape = bytes.shape();
  shape.back() = shape.back() * (8 / bits);
  // Whole planes are much quicker to fold than single bytes.
  return reshape(moveAxis(stack(planes, 0), 0, -1), shape);
}

/// The zero points of `bits` bits for scales of `shape`. Each of their lines starts a new byte.
Tensor packedZeroPoints(const Node &n, size_t position, Shape shape, int64_t bits) {
  if (!n.hasInput(position))
    return broadcastTo(n.graph().vector<int64_t>(kUInt8, {1 << (bits - 1)}), shape);
  Dim count = std::exchange(shape.back(), ceilDiv(shape.back() * bits, 8));
  return take(fieldsOf(reshape(n[position], shape), bits), -1, 0, count);
}

/// The order of the channels that makes blocks of their constant `groups`, if there is one.
std::optional<std::vector<int64_t>> orderInBlocks(const std::vector<int64_t> &groups,
                                                  int64_t block) {
  std::vector<int64_t> order = identityOrder(std::ssize(groups));
  std::ranges::sort(order, {},
                    [&](int64_t channel) { return std::pair(groups[channel], channel); });
  for (int64_t i = 0; i < std::ssize(order); ++i)
    if (groups[order[i]] != i / block)
      return std::nullopt;
  return order;
}

/// Each block along the last axis becomes int8 steps of its own scale, as in ONNX Runtime.
Tensor roundedInBlocks(Tensor x, int64_t block) {
  Shape shape = x.shape();
  shape.back() = floorDiv(shape.back(), block);
  shape.emplace_back(block);
  Tensor blocks = reshape(x, shape), scale = reduce(weave::Function::Max, abs(blocks), {-1}) / 127;
  return reshape(dequantize(quantize(blocks, scale, std::nullopt, kInt8), scale, std::nullopt),
                 x.shape());
}

/// The first input, whose last axis must have `depth` elements.
Tensor inputOfDepth(const Node &n, const Dim &depth) {
  Shape shape = n[0].shape();
  shape[n[0].axis(-1)] = depth;
  return conform(n[0], shape);
}

Tensor productOfNBits(const Node &n) {
  int64_t depth = sizeIn(n, "K"), columns = sizeIn(n, "N");
  int64_t bits = bitsOfCodes(n), block = blockSizeOf(n);
  if (n.flag("weight_prepacked"))
    fail("its weights are packed for a GPU of ONNX Runtime's; export it without weight_prepacked");
  Tensor x = inputOfDepth(n, depth);
  if (product(n[1].shape()) == 0)
    return matmul(take(x, -1, 0, 0), broadcastTo(x.like(0), {0, columns}));

  Shape blocks{columns, ceilDiv(depth, block)};
  Tensor bytes = reshape(n[1], {columns, blocks[1] * (block * bits / 8)});
  Tensor codes = take(fieldsOf(bytes, bits), 1, 0, depth);
  Optional groups =
      n.hasInput(4) ? Optional(conform(slice(n[4], 0, 0, depth), {depth})) : std::nullopt;
  if (groups && n.isConstant(4)) {
    std::vector<int64_t> known = n.constant(4).values<int64_t>();
    known.resize(depth);
    if (auto order = orderInBlocks(known, block)) {
      groups.reset();
      if (!llvm::is_sorted(*order))
        for (Tensor *channels : {&x, &codes})
          *channels = gatherAt(*channels, n.graph().vector(kInt64, *order), -1);
    }
  }
  auto spread = [&](Tensor values) {
    return groups ? gather(values, *groups, 1) : perBlock(values, codes.shape(), 1, block);
  };
  Tensor zeros = n.hasInput(3) && n[3].element() != kUInt8 ? reshape(n[3], blocks)
                                                           : packedZeroPoints(n, 3, blocks, bits);
  Tensor weights =
      (cast(codes, kFloat32) - spread(cast(zeros, kFloat32))) * spread(reshape(n[2], blocks));
  if (n.integer("accuracy_level") >= kInt8Accuracy && !groups && depth % block == 0)
    x = roundedInBlocks(x, block);
  return matmul(x, transposeMatrices(weights));
}

Tensor matmulNBits(const Node &n) {
  Tensor y = productOfNBits(n);
  return n.hasInput(5) ? y + conform(n[5], {y.size(-1)}) : y;
}

Tensor matmulBnb4(const Node &n) {
  Shape shape{sizeIn(n, "N"), sizeIn(n, "K")};
  int64_t kind = n.integer("quant_type");
  if (kind != 0 && kind != 1)
    fail("quant_type is {}, and must be 0 for FP4 or 1 for NF4", kind);
  // A byte's high half comes first.
  std::vector<double> pairs;
  for (double first : kBnb4Levels[kind])
    for (double second : kBnb4Levels[kind])
      pairs.insert(pairs.end(), {first, second});
  Dim count = product(shape), bytes = ceilDiv(count, 2);
  Tensor table = reshape(n.graph().vector(kFloat32, pairs), {256, 2});
  Tensor levels = gatherAt(table, cast(reshape(n[1], {bytes}), kInt64), 0);
  Tensor scales = perBlock(reshape(n[2], {product(n[2].shape())}), {count}, 0, blockSizeOf(n));
  Tensor weights = reshape(take(reshape(levels, {2 * bytes}), 0, 0, count) * scales, shape);
  return matmul(n[0], n.flag("transB") ? transposeMatrices(weights) : weights);
}

Tensor gatherBlockQuantized(const Node &n) {
  Tensor codes = n[0];
  int64_t axis = codes.axis(n.integer("quantize_axis")),
          along = codes.axis(n.integer("gather_axis"));
  bool isPacked = codes.element() == kUInt8;
  codes = isPacked ? fieldsOf(codes, bitsOfCodes(n)) : codes;
  int64_t block = n.flag("block_size") ? blockSizeOf(n) : kMaxSize;
  Shape blocks = codes.shape();
  blocks[axis] = ceilDiv(blocks[axis], block);
  auto spread = [&](Tensor values) {
    return blocks[axis] == 1 ? values : perBlock(values, codes.shape(), axis, block);
  };
  Optional zeros = isPacked ? packedZeroPoints(n, 3, blocks, bitsOfCodes(n)) : n.optional(3);
  Tensor table = dequantize(codes, spread(broadcastTo(n[2], blocks)),
                            zeros ? Optional(spread(conform(*zeros, blocks))) : std::nullopt);
  Tensor indices = cast(n[1], kInt64), size = n.graph().size(table.size(along));
  Shape laid = indices.shape();
  laid.insert(laid.end(), table.rank() - 1 - along, 1);
  return where(reshape((-size <= indices) & (indices < size), laid),
               gatherClamped(table, indices, along), table.like(0));
}

} // namespace

AdapterTable onnxContribWeightOnly() {
  return {
      {"GatherBlockQuantized", gatherBlockQuantized},
      {"MatMulBnb4", matmulBnb4},
      {"MatMulNBits", matmulNBits},
  };
}

} // namespace opweave::ops
