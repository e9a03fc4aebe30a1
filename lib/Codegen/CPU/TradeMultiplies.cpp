// Prepares constant weights for the traded skeleton, where the cost model prefers that:
//   matmul(x, w)  ->  matmul(x, w / s) * s
// `s` is a power of two for each column, so the graph computes what it did. The columns'
// corrections become an input of the kernel that only the skeleton reads. Coded weights are divided
// through their scales.
#include "opweave/Codegen/CpuChoices.h"

#include "Traded.h"
#include "opweave/Dialect/CodedWeights.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Dialect/Model.h"

#include <cmath>

namespace opweave::cpu {
namespace {

using namespace weave;
using mlir::Value;

/// Keeps both scalings far from overflow and underflow.
constexpr double kMaxNorm = 0x1p40;
/// The square of the mean magnitude over the mean square, which is 0.64 for normal weights.
constexpr double kLeastDensity = 0.15;
/// The magnitude of the mean over the mean magnitude.
constexpr double kMostBias = 0.9;
constexpr double kLeastShareOfMixedColumns = 0.75;

/// Weights as [outer][column][inner], which covers both a matmul's and a convolution's.
class Columns {
public:
  Columns(const codegen::Product &product, const HostTensor &weights)
      : count(product.columns.constant()), depth(product.depth.constant()),
        taps(opweave::product(product.taps).constant()),
        inner(llvm::isa<ConvOp>(product.op) ? depth * taps : 1), weights(weights) {}

  /// Each column's norm, or nothing unless the weights are of a moderate size, dense and of both
  /// signs. Direct sums over a filter bank or a permutation are accurate in every element, however
  /// small, which a logarithm after them may rely on.
  std::optional<std::vector<double>> normsIfMixed() const {
    std::vector<double> sums(count), magnitudes(count), norms(count);
    forEach([&](int64_t column, int64_t position) {
      double x = elements()[position];
      sums[column] += x;
      magnitudes[column] += std::abs(x);
      norms[column] += x * x;
    });
    int64_t mixed = 0;
    for (auto [sum, magnitude, norm] : llvm::zip(sums, magnitudes, norms)) {
      mixed += magnitude * magnitude >= kLeastDensity * static_cast<double>(depth * taps) * norm &&
               std::abs(sum) <= kMostBias * magnitude;
      norm = std::sqrt(norm);
    }
    if (!llvm::all_of(norms, [](double norm) { return norm < kMaxNorm; }) ||
        *llvm::max_element(norms) < 1 / kMaxNorm ||
        static_cast<double>(mixed) < kLeastShareOfMixedColumns * static_cast<double>(count))
      return std::nullopt;
    return norms;
  }

  HostTensor times(std::span<const float> factors) const {
    HostTensor result(kFloat32, weights.shape());
    auto *scaled = reinterpret_cast<float *>(result.data());
    forEach([&](int64_t column, int64_t position) {
      scaled[position] = elements()[position] * factors[column];
    });
    return result;
  }

  HostTensor corrections(const TradedSchedule &schedule) const {
    int64_t padded = ceilDiv(count, schedule.panelWidth()).constant() * schedule.panelWidth();
    int64_t blocks = depth / schedule.depthBlock, next = inner == 1 ? count : taps;
    std::vector<double> sums(blocks * padded);
    auto add = [&](int64_t column, int64_t k, int64_t position) {
      const float *w = elements() + position;
      sums[k / schedule.depthBlock * padded + column] +=
          double{w[2 * next]} * w[3 * next] - double{w[0]} * w[next];
    };
    // In the order of memory.
    for (int64_t k = 0; k < depth && inner == 1; k += kTradedSteps)
      for (int64_t column = 0; column < count; ++column)
        add(column, k, k * count + column);
    for (int64_t column = 0; column < count && inner > 1; ++column)
      for (int64_t k = 0; k < depth; k += kTradedSteps)
        for (int64_t tap = 0; tap < taps; ++tap)
          add(column, k, column * inner + k * taps + tap);
    return HostTensor::of(kFloat32, {blocks, padded}, sums);
  }

private:
  const float *elements() const { return reinterpret_cast<const float *>(weights.data()); }

  template <typename Visit>
  void forEach(Visit visit) const {
    for (int64_t first = 0; first < weights.size(); first += count * inner)
      for (int64_t column = 0; column < count; ++column)
        if (inner == 1)
          visit(column, first + column);
        else
          for (int64_t i = 0; i < inner; ++i)
            visit(column, first + column * inner + i);
  }

  int64_t count, depth, taps, inner;
  HostTensor weights;
};

struct Prepared {
  Value weights, scales, corrections;
};

class Trader {
public:
  Trader(mlir::func::FuncOp graph, const Target &target) : target(target) {
    wholeGraphOf(graph).walk([&](ConstantOp constant) { ++blobUsers[constant.getValue()]; });
  }

  void visit(FusionOp fusion) {
    mlir::Operation *contraction = fusion.getContraction();
    if (!contraction || !mayRound(contraction) || isDepthwise(contraction) || feederOf(fusion))
      return;
    std::optional<CodedWeights> coded = CodedWeights::of(contraction);
    auto argument =
        llvm::dyn_cast<mlir::BlockArgument>(coded ? coded->scales : contraction->getOperand(1));
    if (!argument || !argument.hasOneUse())
      return;
    mlir::OpOperand &use = fusion->getOpOperand(argument.getArgNumber());
    auto constant = use.get().getDefiningOp<ConstantOp>();
    if (!constant || !constant.getType().getLayout().isRowMajor())
      return;
    codegen::Product product(contraction);
    std::optional<TradedSchedule> schedule = scheduleTraded(product, target);
    if (!schedule)
      return;
    // Equal scales of different words may be one constant.
    mlir::Operation *words =
        coded ? fusion.getOperand(llvm::cast<mlir::BlockArgument>(coded->words).getArgNumber())
                    .getDefiningOp()
              : nullptr;
    auto [entry, isNew] =
        known.try_emplace({constant, words, schedule->depthBlock, schedule->panelWidth()});
    if (isNew)
      entry->second = prepare(constant, product, *schedule);
    if (!entry->second)
      return;
    use.set(entry->second->weights);
    rewrite(fusion, *entry->second);
    // Frees the old weights right away, so that the model is never in memory twice.
    if (!constant->use_empty())
      return;
    if (--blobUsers[constant.getValue()] == 0)
      releaseBlob(constant.getValue());
    unused.push_back(constant);
  }

  std::vector<ConstantOp> unused;

private:
  static std::optional<Prepared> prepare(ConstantOp constant, const codegen::Product &product,
                                         const TradedSchedule &schedule) {
    std::optional<CodedWeights> coded = CodedWeights::of(product.op);
    auto columnsOf = [&](const HostTensor &stored) {
      return Columns(product, coded ? coded->decodeWith(stored, product.depth.constant()) : stored);
    };
    HostTensor stored = fromAttribute(constant.getValue());
    std::optional<std::vector<double>> norms = columnsOf(stored).normsIfMixed();
    if (!norms)
      return std::nullopt;
    // Rows are scaled a block of depth at a time, so that is what has a norm near 1.
    int64_t blocks = product.depth.constant() / schedule.depthBlock;
    std::vector<double> scales;
    std::vector<float> inverses;
    for (double norm : *norms) {
      double power = std::exp2(std::max(std::round(std::log2(norm / std::sqrt(blocks))), -126.0));
      scales.push_back(norm == 0 ? 0 : power);
      inverses.push_back(static_cast<float>(1 / power));
    }
    auto as = [](ElementType type, const HostTensor &x) {
      return x.type() == type ? x : HostTensor::of(type, x.shape(), x.values<double>());
    };
    HostTensor exact = Columns(product, as(kFloat32, stored)).times(inverses);
    HostTensor scaled = as(stored.type(), exact);
    if (scaled.type() != kFloat32 && scaled.values<double>() != exact.values<double>())
      return std::nullopt;
    std::vector<int64_t> shape(typeOf(product.op->getResult(0)).getRank(), 1);
    shape[channelAxisOf(product.op)] = std::ssize(scales);
    mlir::OpBuilder builder(constant);
    auto create = [&](const HostTensor &tensor) -> Value {
      return createConstant(builder, constant.getLoc(), tensor);
    };
    return Prepared{create(scaled), create(HostTensor::of(kFloat32, shape, scales)),
                    create(columnsOf(scaled).corrections(schedule))};
  }

  static void rewrite(FusionOp fusion, const Prepared &prepared) {
    auto pass = [&](Value input) {
      fusion.getInputsMutable().append(input);
      return fusion.getBody()->addArgument(input.getType(), input.getLoc());
    };
    mlir::Operation *contraction = fusion.getContraction();
    Value result = contraction->getResult(0);
    mlir::ImplicitLocOpBuilder builder(contraction->getLoc(), contraction->getNextNode());
    Value scales = BroadcastOp::create(builder, result.getType(), pass(prepared.scales));
    auto scaled = ElementwiseOp::create(builder, result.getType(), Function::Mul,
                                        mlir::ValueRange{result, scales});
    result.replaceAllUsesExcept(scaled, scaled);
    contraction->setAttr(kTraded,
                         builder.getI64IntegerAttr(pass(prepared.corrections).getArgNumber()));
  }

  const Target &target;
  /// Kernels that share weights go on sharing them, if they block them alike.
  std::map<std::tuple<mlir::Operation *, mlir::Operation *, int64_t, int64_t>,
           std::optional<Prepared>>
      known;
  llvm::DenseMap<mlir::Attribute, int64_t> blobUsers;
};

} // namespace

void tradeMultiplies(mlir::func::FuncOp graph, const Target &target) {
  if (target.device || target.hasStrictMath)
    return;
  Trader trader(graph, target);
  for (mlir::func::FuncOp segment : segmentsOf(graph))
    for (FusionOp fusion : segment.getOps<FusionOp>())
      trader.visit(fusion);
  for (ConstantOp constant : trader.unused)
    constant.erase();
}

} // namespace opweave::cpu
