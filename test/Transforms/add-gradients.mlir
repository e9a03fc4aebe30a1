// RUN: opweave-opt %s --add-gradients=of=x --simplify --split-input-file --verify-diagnostics | FileCheck %s

!vector = !weave.tensor<["n"] float32>

// CHECK-LABEL: @adds_a_seed_and_a_gradient
// CHECK-SAME: %arg1: !weave.tensor<["n"] float32> {weave.name = "y.grad"})
// CHECK-SAME: {weave.name = "y"}, !weave.tensor<["n"] float32> {weave.name = "x.grad"})
// CHECK: %[[Y:.*]] = weave.elementwise sin %arg0
// CHECK: %[[SLOPE:.*]] = weave.elementwise cos %arg0
// CHECK: %[[GRADIENT:.*]] = weave.elementwise mul %arg1, %[[SLOPE]]
// CHECK: return %[[Y]], %[[GRADIENT]]
func.func @adds_a_seed_and_a_gradient(%x: !vector {weave.name = "x"}) -> (!vector {weave.name = "y"}) {
  %0 = weave.elementwise sin %x : (!vector) -> !vector
  return %0 : !vector
}

// -----

!square = !weave.tensor<[4, 4] float32>
!mask = !weave.tensor<[4, 4] bool>

// CHECK-LABEL: @computes_only_what_is_asked_for
// CHECK-NOT: mask.grad
// CHECK-COUNT-2: weave.matmul
// CHECK-NOT: weave.matmul
// CHECK: return
func.func @computes_only_what_is_asked_for(%x: !square {weave.name = "x"}, %w: !square {weave.name = "w"}) -> (!square {weave.name = "y"}, !mask {weave.name = "mask"}) {
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.elementwise less %x, %w : (!square, !square) -> !mask
  return %0, %1 : !square, !mask
}

// -----

!integers = !weave.tensor<[4] int32>

// expected-error @+1 {{'x', which is int32[4] and so has no gradient}}
func.func @f(%x: !integers {weave.name = "x"}) -> (!integers {weave.name = "y"}) {
  return %x : !integers
}
