// RUN: opweave-opt %s --lower-front | FileCheck %s --implicit-check-not=armnn.

!bytes = !weave.tensor<["n", 4] int8>

// CHECK-LABEL: @movement_keeps_stored_numbers
// CHECK-NOT: float32
// CHECK: weave.transpose %arg0
// CHECK-NOT: float32
// CHECK: return
func.func @movement_keeps_stored_numbers(%x: !bytes) -> !weave.untyped {
  %0 = armnn.Transpose(%x) {DimMappings = array<i64: 1, 0>, InputInfos = [{Scales = array<f64: 0.5>}], OutputInfos = [{Scales = array<f64: 0.5>}]} : (!bytes) -> !weave.untyped
  return %0 : !weave.untyped
}

// CHECK-LABEL: @the_activation_comes_before_rounding
// CHECK: weave.elementwise floor {{.*}}float32
// CHECK: weave.elementwise abs
// CHECK: weave.elementwise div
// CHECK: weave.elementwise cast {{.*}} -> !weave.tensor<["n", 4] int8>
func.func @the_activation_comes_before_rounding(%x: !bytes) -> !weave.untyped {
  %0 = armnn.Floor(%x) {FusedActivation = {Function = #weave.case<"Abs">}, InputInfos = [{Scales = array<f64: 0.5>}], OutputInfos = [{Scales = array<f64: 2.0>}]} : (!bytes) -> !weave.untyped
  return %0 : !weave.untyped
}
