// Prepares the convolutions that the target would rather compute by Winograd's method.
//
// 1. The target picks a tile for each, or leaves it alone.
// 2. The weights' values at the tile's points are a matmul of constants, which folds later. They
//    become one more input of the kernel.
// 3. The weights themselves stay, for the tiles that turn out to need direct arithmetic.
#include "opweave/Transforms/Winograd.h"

#include "opweave/Dialect/KernelForms.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Library.h"

#include <bit>

namespace opweave {
namespace {

using namespace weave;

/// With the limit that kernels put on inputs, no sum of transformed values can overflow.
constexpr float kMaxWeight = 0x1p20;

/// The kernel's guard takes it that an input counts wherever it lies in a window. It does not in a
/// masked filter, where it would still add rounding errors.
constexpr float kLeastTapShare = 1.0F / 128;

bool isOrdinary(const HostTensor &weights) {
  std::vector<float> sums(rowMajorStrides(weights.shape())[2]);
  const auto *weight = reinterpret_cast<const float *>(weights.data());
  for (const float *end = weight + weights.size(); weight != end;)
    for (float &sum : sums) {
      if (!(std::abs(*weight) <= kMaxWeight))
        return false;
      sum += std::abs(*weight++);
    }
  return *llvm::min_element(sums) >= kLeastTapShare * *llvm::max_element(sums);
}

/// Sums of integers wrap, and the gain's factors of two take their top bits.
bool hasRoomFor(int64_t gain, const HostTensor &weights, ElementType input) {
  constexpr int64_t kLargestInput = 255;
  std::vector<int64_t> values = weights.values<int64_t>();
  int64_t length = rowMajorStrides(weights.shape())[1],
          limit = int64_t{1} << (31 - std::countr_zero<uint64_t>(gain));
  for (size_t first = 0; first < values.size(); first += length) {
    int64_t positive = 0, negative = 0;
    for (int64_t weight : std::span(values).subspan(first, length))
      (weight > 0 ? positive : negative) += std::abs(weight);
    // Any byte lies within 255 of any other, but a centered one within 255 of zero.
    if ((input.bytes == 1 ? std::max(positive, negative) : positive + negative) * kLargestInput >=
        limit)
      return false;
  }
  return true;
}

/// [group, output, input, taps...] -> [group, point, phase and input, output]
ops::Tensor transformed(ops::Tensor weights, llvm::ArrayRef<int64_t> strides,
                        std::span<const MinimalFilter> filters) {
  filters = filters.last(strides.size());
  Shape window(weights.shape().begin() + 3, weights.shape().end());
  Shape phases(strides.begin(), strides.end()), points;
  for (const MinimalFilter &filter : filters)
    points.emplace_back(filter.points());
  Shape grid{product(points), product(phases), product(window)};
  std::vector<double> factors(product(grid).constant(), 1);
  for (int64_t i = 0; i < std::ssize(factors); ++i) {
    Index at = delinearize(i, grid);
    for (auto [filter, stride, point, phase, tap] :
         llvm::zip(filters, strides, delinearize(at[0], points), delinearize(at[1], phases),
                   delinearize(at[2], window)))
      factors[i] *= phase == tap.constant() % stride
                        ? filter.tapFactor(point.constant(), tap.constant() / stride)
                        : 0;
  }
  ops::Tensor matrix = weights.graph().constant(
      HostTensor::of(kFloat32, {(grid[0] * grid[1]).constant(), grid[2].constant()}, factors));
  Dim groups = weights.size(0), outputs = weights.size(1), inputs = weights.size(2);
  ops::Tensor byTap =
      ops::transpose(ops::reshape(weights, {groups, outputs, inputs, grid[2]}), {0, 3, 2, 1});
  return ops::reshape(ops::matmul(matrix, ops::reshape(byTap, {groups, grid[2], inputs * outputs})),
                      {groups, grid[0], grid[1] * inputs, outputs});
}

mlir::OpOperand &weightsOf(FusionOp fusion, ConvOp conv) {
  return fusion->getOpOperand(llvm::cast<mlir::BlockArgument>(conv.getWeights()).getArgNumber());
}

void apply(const WinogradPlan &plan, FusionOp fusion, ConvOp conv) {
  mlir::OpBuilder builder(fusion);
  conv->setAttr(kWinogradTile,
                builder.getDenseI64ArrayAttr({plan.filters[0].outputs, plan.filters[1].outputs}));
  auto packed = [&](mlir::Value value, const Layout &layout) -> mlir::Value {
    return ReorderOp::create(builder, conv.getLoc(), typeOf(value).withLayout(layout), value);
  };
  mlir::OpOperand &use = weightsOf(fusion, conv);
  mlir::Value weights = use.get();
  use.set(packed(weights, plan.weightsLayout));
  conv.getWeights().setType(typeOf(use.get()));
  if (!plan.transformedLayout)
    return;
  ops::Graph graph(builder, conv.getLoc());
  ops::Tensor real =
      transformed(ops::cast({graph, weights}, kFloat32), conv.getStrides(), plan.filters);
  mlir::Value values = packed(ops::cast(real, conv.getWidens() ? kInt16 : kFloat32).value(),
                              *plan.transformedLayout);
  fusion.getInputsMutable().append(values);
  fusion.getBody()->addArgument(values.getType(), conv.getLoc());
}

} // namespace

void applyWinograd(mlir::func::FuncOp graph,
                   llvm::function_ref<std::optional<WinogradPlan>(ConvOp)> planFor) {
  for (FusionOp fusion : graph.getOps<FusionOp>()) {
    auto conv = llvm::dyn_cast_if_present<ConvOp>(fusion.getContraction());
    if (!conv || feederOf(fusion) ||
        !(mayRound(conv) || (conv.getWidens() && conv.getType().getElement() == kInt32)))
      continue;
    mlir::Value weights = weightsOf(fusion, conv).get();
    if (!weights.getDefiningOp<ConstantOp>() || !conv.getWeights().hasOneUse())
      continue;
    std::optional<WinogradPlan> plan = planFor(conv);
    if (!plan)
      continue;
    HostTensor values = evaluateConstant(weights).value();
    if (conv.getWidens() ? hasRoomFor(plan->filters[0].gain() * plan->filters[1].gain(), values,
                                      typeOf(conv.getInput()).getElement())
                         : isOrdinary(values))
      apply(*plan, fusion, conv);
  }
}

} // namespace opweave
