// Operators that draw random numbers.
#include "opweave/Operators/Random.h"
#include "Tables.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Conversions.h"

#include "llvm/Support/xxhash.h"

namespace opweave::ops {
namespace {

/// Names and seeds may repeat, as in an unrolled loop, but each node makes the graph longer.
RandomSource sourceOf(const Node &n) {
  std::string identity = weave::describeNodes(n.graph().location);
  if (mlir::Attribute seed = n.find("seed"))
    identity += llvm::isa<mlir::IntegerAttr>(seed) ? fmt::to_string(n.integer("seed"))
                                                   : fmt::to_string(n.real("seed"));
  uint64_t key = llvm::xxh3_64bits(identity);
  for (mlir::Block *block = n.graph().builder.getInsertionBlock(); block;
       block = block->getParentOp()->getBlock())
    key = key * 0x9E3779B97F4A7C15 + block->getOperations().size();
  return {n.graph(), key, n.has("seed")};
}

ElementType resultType(const Node &n) {
  return n.has("dtype") ? onnxType(n, "dtype") : n[0].element();
}

Adapter drawing(Tensor (*draw)(const Node &, const Shape &, ElementType)) {
  return [=](const Node &n) {
    ElementType type = resultType(n);
    if (!isReal(type))
      fail("it draws floats, and not {}; set dtype", type.name);
    Shape shape = n.hasInput(0) ? n[0].shape() : sizesFromAttributeOrInput(n, "shape", 0);
    return cast(draw(n, shape, type), type);
  };
}

Tensor uniform(const Node &n, const Shape &shape, ElementType type) {
  return sourceOf(n).uniform(shape, type) * (n.real("high") - n.real("low")) + n.real("low");
}

Tensor normal(const Node &n, const Shape &shape, ElementType type) {
  return sourceOf(n).normal(shape, type) * n.real("scale") + n.real("mean");
}

Tensor bernoulli(const Node &n) {
  Tensor chance = widen(n[0]);
  return cast(sourceOf(n).uniform(chance.shape(), chance.element()) < chance, resultType(n));
}

Tensor multinomial(const Node &n) {
  if (n[0].rank() != 2)
    fail("its input must be of rank 2");
  return cast(sourceOf(n).categorical(n[0], n.integer("sample_size")), resultType(n));
}

bool mayTrain(const Node &n) {
  if (!n.hasInput(2))
    return false;
  std::optional<HostTensor> mode = evaluateConstant(n[2].value());
  return !mode || llvm::is_contained(mode->values<int64_t>(), 1);
}

Results dropout(const Node &n) {
  if (!mayTrain(n)) {
    Tensor kept = broadcastTo(n[0].like(1), n[0].shape());
    return std::pair(n[0], n.version() < 10 ? kept : cast(kept, kBool));
  }
  Tensor x = widen(n[0]),
         ratio = n.hasInput(1) ? cast(reshape(n[1], {}), x.element()) : x.like(0.5);
  ratio = where(reshape(n[2], {}), ratio, x.like(0));
  Tensor isKept = ratio <= sourceOf(n).uniform(x.shape(), x.element());
  return std::pair(cast(x * cast(isKept, x.element()) * (1 / (1 - ratio)), n[0].element()), isKept);
}

} // namespace

AdapterTable onnxRandom() {
  return {
      {"Bernoulli", bernoulli},
      {"Dropout", dropout},
      {"Multinomial", multinomial},
      {"RandomNormal", drawing(normal)},
      {"RandomNormalLike", drawing(normal)},
      {"RandomUniform", drawing(uniform)},
      {"RandomUniformLike", drawing(uniform)},
  };
}

} // namespace opweave::ops
