#include "Tables.h"

namespace opweave::ops {

Tensor withRank(Tensor x, int64_t rank) {
  if (rank > kMaxRank)
    fail("it asks for a rank of {}, and the limit is {}", rank, kMaxRank);
  if (x.rank() <= rank)
    return unsqueeze(x, identityOrder(rank - x.rank()));
  if (product(std::span(x.shape()).first(x.rank() - rank)) != 1)
    fail("{} must have at most {} axes after its leading ones", x.type().describe(), rank);
  return squeeze(x, identityOrder(x.rank() - rank));
}

Results withDmlConventions(const Node &node, const Adapter &meaning) {
  Node inner = node;
  if (node.has("ScaleBias.Scale")) {
    Tensor x = inner[0], real = x.element().isFloat() ? x : cast(x, kFloat64);
    real = real * node.real("ScaleBias.Scale") + node.real("ScaleBias.Bias");
    inner.operands[0] = cast(real, x.element()).value();
  }
  Results results = meaning(inner);
  if (mlir::Attribute activation = node.find("FusedActivation"))
    results[0] = lower(node.nest(activation, results[0]))[0];
  for (auto [result, type] : llvm::zip(results, node.results)) {
    if (type)
      result = withRank(cast(result, type.getElement()), type.getRank());
    else if (result.element().isBool())
      result = cast(result, kUInt8);
  }
  return results;
}

Window dmlWindow(const Node &n, std::vector<int64_t> sizes) {
  Axes before = n.integers("StartPadding", {}), after = n.integers("EndPadding", {});
  Axes dilations = n.integers("Dilations", Axes(sizes.size(), 1));
  return {std::move(sizes), n.integers("Strides", {}), dilations,
          Shape(before.begin(), before.end()), Shape(after.begin(), after.end())};
}

Window dmlFilterWindow(const Node &n, Tensor filter) {
  if (filter.rank() < 3 || !isConstant(filter.shape()))
    fail("the filter {} needs fixed sizes and a spatial axis", filter.type().describe());
  return dmlWindow(n, evaluate(std::span(filter.shape()).subspan(2), {}));
}

std::vector<Tensor> backwardOf(std::vector<Tensor> variables, Tensor seed,
                               const std::function<Tensor(std::span<const Tensor>)> &forward) {
  // Each gets an op of its own, in case one tensor is bound to several inputs.
  for (Tensor &variable : variables)
    variable = transpose(variable, identityOrder(variable.rank()));
  Tensor output = forward(variables);
  return gradients({&output, 1}, {&seed, 1}, variables);
}

Tensor backwardOfLinear(const Node &n, const std::function<Tensor(Tensor)> &forward) {
  return backwardOf({broadcastTo(n[0].like(0), n.declared().getShape())}, n[0],
                    [&](std::span<const Tensor> x) { return forward(x[0]); })[0];
}

} // namespace opweave::ops
