// Keeps dequantized constants narrow, where folding would expand them to floats:
//   gather(dequantize(codes), i)   ->  decode(gather(words, i))
//   matmul(x, dequantize(codes))   ->  matmul(x, fusion { decode(words) })
// Nothing folds a fusion. Once the matmul has a kernel, `fuseDecoders` moves the decoder into it.
// An input that is dequantized in the same blocks gets a decoder too, and then meets the weights
// as integers.
#include "opweave/Transforms/PackCodes.h"

#include "CodedMatrix.h"
#include "Utilities.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

/// The products of more bytes could overflow an int32.
constexpr int64_t kMaxIntegerBlock = 1 << 15;

/// A fusion of the ops that `build` makes, of which the last is the root.
FusionOp buildFusion(ops::Graph &graph, llvm::function_ref<void()> build) {
  mlir::Block scratch;
  {
    mlir::OpBuilder::InsertionGuard guard(graph.builder);
    graph.builder.setInsertionPointToStart(&scratch);
    build();
  }
  std::vector<mlir::Operation *> members;
  for (mlir::Operation &op : scratch)
    if (llvm::isa<TensorOp>(op))
      members.push_back(&op);
  return createFusion(graph.builder, members);
}

mlir::Value buildDecoder(ops::Graph &graph, llvm::function_ref<void()> build) {
  FusionOp decoder = buildFusion(graph, build);
  decoder->setAttr(kDecoder, graph.builder.getUnitAttr());
  explainBoundary(decoder, "Its reader cannot decode it.");
  return decoder.getResult(0);
}

mlir::Value beforeWidening(mlir::Value value) {
  for (ElementType wide : {kFloat32, kInt32})
    if (auto cast = value.getDefiningOp<ElementwiseOp>();
        cast && cast.getFunction() == Function::Cast && cast.getType().getElement() == wide)
      value = cast.getInputs()[0];
  return value;
}

/// Null unless `input` is int8 [rows..., blocks, block] times a scale for each block.
mlir::Value inputDecoder(ops::Graph &graph, mlir::Value input, int64_t block) {
  auto joined = input.getDefiningOp<ReshapeOp>();
  auto scaled = joined ? joined.getInput().getDefiningOp<ElementwiseOp>() : nullptr;
  if (!scaled || scaled.getFunction() != Function::Mul)
    return nullptr;
  Tensor codes(graph, beforeWidening(scaled.getInputs()[0]));
  Tensor scales(graph, beforeBroadcast(scaled.getInputs()[1]));
  Shape blocks = codes.shape();
  if (codes.element() != kInt8 || blocks.empty() || std::exchange(blocks.back(), 1) != block ||
      scales.shape() != blocks || mod(shapeOf(input).back(), block) != 0)
    return nullptr;
  return buildDecoder(graph, [&] {
    graph.create<ReshapeOp>(joined.getType(), (cast(codes, kFloat32) * scales).value());
  });
}

class Packer {
public:
  Packer(mlir::func::FuncOp function, Decoding decoding)
      : builder(function.getContext()), decoding(decoding) {}

  void visit(MatmulOp matmul) {
    if (decoding == Decoding::Nothing)
      return;
    builder.setInsertionPoint(matmul);
    ops::Graph graph(builder, matmul.getLoc());
    const Packed *packed = pack(graph, matmul.getWeights(), 0, /*isForMatmul=*/true);
    if (!packed)
      return;
    const CodedMatrix &coded = packed->coded;
    matmul.getWeightsMutable().assign(buildDecoder(graph, [&] {
      packed->decode(graph, [](Tensor all, int64_t) { return all; })
          .value()
          .getDefiningOp()
          ->setAttr(kDecodes, builder.getDenseI64ArrayAttr({coded.word.bits, coded.block[0]}));
    }));
    if (decoding == Decoding::WeightsAndInput && coded.block[0] % coded.word.length() == 0 &&
        coded.block[0] <= kMaxIntegerBlock)
      if (mlir::Value input = inputDecoder(graph, matmul.getInput(), coded.block[0]))
        matmul.getInputMutable().assign(input);
  }

  void visit(GatherOp gather) {
    builder.setInsertionPoint(gather);
    ops::Graph graph(builder, gather.getLoc());
    // A table of 16-bit floats is dequantized in float32 and then rounded.
    mlir::Value table = gather.getInput();
    if (auto cast = table.getDefiningOp<ElementwiseOp>();
        cast && cast.getFunction() == Function::Cast)
      table = cast.getInputs()[0];
    auto axis = static_cast<int64_t>(gather.getAxis());
    const Packed *packed = pack(graph, table, 1 - axis, /*isForMatmul=*/false);
    if (!packed)
      return;
    Tensor indices(graph, gather.getIndices());
    indices = ops::reshape(indices, {product(indices.shape())});
    Tensor lines = packed->decode(graph, [&](Tensor all, int64_t sharing) {
      return ops::gatherAt(all, sharing == 1 ? indices : indices / indices.likeSize(sharing), axis);
    });
    gather.replaceAllUsesWith(
        cast(ops::reshape(lines, gather.getType().getShape()), gather.getType().getElement())
            .value());
  }

private:
  struct Packed {
    /// `pick` chooses lines of a constant, each of which serves so many of the matrix.
    Tensor decode(ops::Graph &graph, llvm::function_ref<Tensor(Tensor, int64_t)> pick) const {
      int64_t sharing = coded.block[1 - coded.axis];
      Tensor someWords = pick({graph, words}, 1), someScales = pick({graph, scales}, sharing);
      return coded.decode(someWords, someScales,
                          zeros ? ops::Optional(pick({graph, zeros}, sharing)) : std::nullopt);
    }

    CodedMatrix coded;
    mlir::Value words, scales, zeros;
  };

  /// Readers of one matrix go on sharing it.
  const Packed *pack(ops::Graph &graph, mlir::Value matrix, int64_t axis, bool isForMatmul) {
    auto [entry, isNew] = known.try_emplace({matrix.getAsOpaquePointer(), axis, isForMatmul});
    std::optional<Packed> &packed = entry->second;
    if (std::optional coded = isNew ? CodedMatrix::of(matrix, axis, isForMatmul) : std::nullopt) {
      packed = {*coded, graph.constant(coded->words).value(),
                graph.constant(coded->scales).value()};
      if (coded->zeros)
        packed->zeros = graph.constant(*coded->zeros).value();
    }
    return packed ? &*packed : nullptr;
  }

  mlir::OpBuilder builder;
  Decoding decoding;
  std::map<std::tuple<void *, int64_t, bool>, std::optional<Packed>> known;
};

/// Gives the kernel a copy of the decoder that makes an operand of its matmul. Null if none does.
FusionOp ownDecoderOf(FusionOp kernel, unsigned operand) {
  auto argument = llvm::dyn_cast<mlir::BlockArgument>(kernel.getContraction()->getOperand(operand));
  if (!argument || !argument.hasOneUse())
    return nullptr;
  mlir::OpOperand &use = kernel->getOpOperand(argument.getArgNumber());
  if (!isDecoded(use.get()))
    return nullptr;
  auto copy = llvm::cast<FusionOp>(mlir::OpBuilder(kernel).clone(*use.get().getDefiningOp()));
  use.set(copy.getResult(0));
  return copy;
}

} // namespace

void packCodes(mlir::func::FuncOp graph, Decoding decoding) {
  Packer packer(graph, decoding);
  for (mlir::Operation *op : snapshot(graph))
    if (auto matmul = llvm::dyn_cast<MatmulOp>(op))
      packer.visit(matmul);
    else if (auto gather = llvm::dyn_cast<GatherOp>(op))
      packer.visit(gather);
  eraseUnused(graph);
}

void fuseDecoders(mlir::func::FuncOp graph) {
  llvm::DenseMap<std::pair<mlir::Value, int64_t>, mlir::Value> sumsOf;
  auto kernels = llvm::to_vector(llvm::make_filter_range(graph.getOps<FusionOp>(), [](FusionOp op) {
    return op.getContraction() && skeletonOf(op) == Skeleton::Product;
  }));
  for (FusionOp kernel : kernels) {
    FusionOp weights = ownDecoderOf(kernel, 1);
    if (!weights)
      continue;
    kernel = mergeFusions(weights, kernel);
    FusionOp input = ownDecoderOf(kernel, 0);
    if (!input)
      continue;
    mlir::Value codes = input.getInputs()[0];
    kernel = mergeFusions(input, kernel);

    mlir::Operation *matmul = kernel.getContraction();
    int64_t bias = CodedWeights::of(matmul)->word.bias();
    mlir::OpBuilder builder(kernel);
    mlir::Value &sums = sumsOf[{codes, bias}];
    if (!sums) {
      ops::Graph ops(builder, matmul->getLoc());
      FusionOp adder = buildFusion(ops, [&] {
        ops::sum(cast(Tensor(ops, codes), kInt32), {-1}) * -static_cast<double>(bias);
      });
      explainBoundary(adder, "A contraction reads it many times.");
      sums = adder.getResult(0);
    }
    matmul->setAttr(kInputSums, builder.getI64IntegerAttr(kernel.getNumOperands()));
    kernel.getInputsMutable().append(sums);
    kernel.getBody()->addArgument(sums.getType(), sums.getLoc());
  }
  eraseUnused(graph);
}

} // namespace opweave
