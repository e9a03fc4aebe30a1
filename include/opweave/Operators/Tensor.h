#pragma once

#include "opweave/Dialect/Weave.h"
#include "opweave/Support/HostTensor.h"

/// A handle for writing operators as plain functions. Every call builds `weave` ops, which infer
/// their types at once and throw if they are not valid.
namespace opweave::ops {

class Graph;

class Tensor {
public:
  Tensor(Graph &graph, mlir::Value value) : owner(&graph), result(value) {}

  Graph &graph() const { return *owner; }
  mlir::Value value() const { return result; }
  weave::TensorType type() const { return weave::typeOf(result); }
  const Shape &shape() const { return type().getShape(); }
  ElementType element() const { return type().getElement(); }
  int64_t rank() const { return type().getRank(); }
  /// Checks `axis`, and counts a negative one from the end.
  int64_t axis(int64_t axis) const;
  const Dim &size(int64_t position) const { return shape()[axis(position)]; }
  /// A scalar of this tensor's element type.
  Tensor like(double number) const;
  Tensor likeSize(const Dim &size) const;

private:
  Graph *owner;
  mlir::Value result;
};

/// Where ops are built, and the node that they come from.
class Graph {
public:
  Graph(mlir::OpBuilder &builder, mlir::Location location) : builder(builder), location(location) {}

  /// `hint` gives the part of the result type that the op cannot infer.
  template <typename Op, typename... Args>
  Tensor create(weave::TensorType hint, Args &&...args) {
    return infer(Op::create(builder, location, hint, std::forward<Args>(args)...));
  }

  Tensor constant(const HostTensor &tensor);
  template <typename T>
  Tensor vector(ElementType type, const std::vector<T> &values) {
    return constant(HostTensor::of(type, {std::ssize(values)}, values));
  }
  Tensor size(const Dim &size);
  Tensor sizes(std::span<const Dim> sizes);
  Tensor iota(const Dim &length);
  mlir::MLIRContext *context() const { return builder.getContext(); }

  /// Throws now if `condition` is always negative, and otherwise checks it on each run.
  void require(const Dim &condition, const std::string &message);
  void requireZero(const Dim &value, const std::string &message);

  mlir::OpBuilder &builder;
  const mlir::Location location;

private:
  Tensor infer(mlir::Operation *op);
};

int64_t normalizeAxis(int64_t axis, int64_t rank);

/// Broadcasts the operands as NumPy does.
Tensor elementwise(weave::Function function, std::span<const Tensor> operands);
inline Tensor elementwise(weave::Function function, std::initializer_list<Tensor> operands) {
  return elementwise(function, std::span(operands.begin(), operands.size()));
}
Tensor cast(Tensor x, ElementType type);
Tensor bitcast(Tensor x, ElementType type);

#define OPWEAVE_UNARY(name, function)                                                              \
  inline Tensor name(Tensor x) { return elementwise(weave::Function::function, {x}); }
#define OPWEAVE_BINARY(name, function)                                                             \
  inline Tensor name(Tensor a, Tensor b) {                                                         \
    return elementwise(weave::Function::function, {a, b});                                         \
  }                                                                                                \
  inline Tensor name(Tensor a, double b) { return name(a, a.like(b)); }                            \
  inline Tensor name(double a, Tensor b) { return name(b.like(a), b); }
OPWEAVE_UNARY(operator-, Neg)
OPWEAVE_UNARY(abs, Abs)
OPWEAVE_UNARY(sqrt, Sqrt)
OPWEAVE_UNARY(exp, Exp)
OPWEAVE_UNARY(log, Log)
OPWEAVE_UNARY(tanh, Tanh)
OPWEAVE_UNARY(erf, Erf)
OPWEAVE_UNARY(sin, Sin)
OPWEAVE_UNARY(cos, Cos)
OPWEAVE_UNARY(atan, Atan)
OPWEAVE_UNARY(floor, Floor)
OPWEAVE_UNARY(ceil, Ceil)
OPWEAVE_UNARY(roundToEven, Round)
OPWEAVE_BINARY(operator+, Add)
OPWEAVE_BINARY(operator-, Sub)
OPWEAVE_BINARY(operator*, Mul)
OPWEAVE_BINARY(operator/, Div)
OPWEAVE_BINARY(operator%, Rem)
OPWEAVE_BINARY(operator<, Less)
OPWEAVE_BINARY(operator<=, LessEqual)
OPWEAVE_BINARY(operator&, And)
OPWEAVE_BINARY(operator|, Or)
OPWEAVE_BINARY(operator^, Xor)
OPWEAVE_BINARY(operator<<, ShiftLeft)
OPWEAVE_BINARY(operator>>, ShiftRight)
OPWEAVE_BINARY(mulHigh, MulHigh)
OPWEAVE_BINARY(equal, Equal)
OPWEAVE_BINARY(minimum, Min)
OPWEAVE_BINARY(maximum, Max)
#undef OPWEAVE_UNARY
#undef OPWEAVE_BINARY

inline Tensor operator!(Tensor x) { return x ^ 1; }
inline Tensor operator~(Tensor x) { return x ^ x.likeSize(-1); }
inline Tensor where(Tensor condition, Tensor a, Tensor b) {
  return elementwise(weave::Function::Select, {condition, a, b});
}

} // namespace opweave::ops
