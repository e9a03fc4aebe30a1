// RUN: opweave-opt %s --lower-front --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=dml.

!matrix = !weave.tensor<["n", 4] float32>

// CHECK-LABEL: @scale_and_bias_come_first
// CHECK: %[[SCALED:.*]] = weave.elementwise mul
// CHECK: %[[SHIFTED:.*]] = weave.elementwise add %[[SCALED]]
// CHECK: weave.elementwise abs %[[SHIFTED]]
func.func @scale_and_bias_come_first(%x: !matrix) -> !weave.untyped {
  %0 = dml.ELEMENT_WISE_ABS(%x) {ScaleBias = {Scale = 2.0, Bias = 1.0}} : (!matrix) -> !weave.untyped
  return %0 : !weave.untyped
}

// CHECK-LABEL: @a_fused_activation_comes_last
// CHECK: %[[SUM:.*]] = weave.elementwise add %arg0, %arg0
// CHECK: weave.elementwise tanh %[[SUM]]
func.func @a_fused_activation_comes_last(%x: !matrix) -> !weave.untyped {
  %0 = dml.ELEMENT_WISE_ADD1(%x, %x) {FusedActivation = {weave.op = "ACTIVATION_TANH"}} : (!matrix, !matrix) -> !weave.untyped
  return %0 : !weave.untyped
}

// CHECK-LABEL: @float16_is_computed_in_float32
// CHECK: weave.elementwise cast %arg0 : {{.*}} -> !weave.tensor<[4] float32>
// CHECK-NEXT: weave.elementwise exp
// CHECK-NEXT: weave.elementwise cast {{.*}} -> !weave.tensor<[4] float16>
func.func @float16_is_computed_in_float32(%x: !weave.tensor<[4] float16>) -> !weave.untyped {
  %0 = dml.ELEMENT_WISE_EXP(%x) : (!weave.tensor<[4] float16>) -> !weave.untyped
  return %0 : !weave.untyped
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) -> !weave.tensor<[5] float32> {
  // expected-error @+1 {{declared as float32[5]}}
  %0 = dml.ACTIVATION_RELU(%x) : (!weave.tensor<[4] float32>) -> !weave.tensor<[5] float32>
  return %0 : !weave.tensor<[5] float32>
}
