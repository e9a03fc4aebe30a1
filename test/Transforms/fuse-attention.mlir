// RUN: opweave-opt %s --front-to-weave=cpu=haswell --fuse-attention=cpu=haswell | FileCheck %s --implicit-check-not=weave.fusion

!any = !weave.untyped
!heads = !weave.tensor<[2, 8, 8] float32>
!mask = !weave.tensor<[1, 1, 8] float32>
!scalar = !weave.tensor<[] float32>

// CHECK-LABEL: @takes_views_and_a_mask
// CHECK: weave.fusion
// CHECK-SAME: "It is an attention, which has a kernel of its own."
// CHECK: weave.transpose
// CHECK: weave.matmul
// CHECK: weave.elementwise add
// CHECK: weave.reduce max
// CHECK: weave.reduce add
// CHECK: %[[MIXED:.*]] = weave.matmul
// CHECK-NEXT: weave.yield %[[MIXED]]
func.func @takes_views_and_a_mask(%q: !heads, %k: !heads, %v: !heads, %mask: !mask) -> !any {
  %0 = onnx.Transpose(%k) {perm = array<i64: 0, 2, 1>, opset = 17} : (!heads) -> !any
  %1 = onnx.MatMul(%q, %0) {opset = 17} : (!heads, !any) -> !any
  %2 = onnx.Add(%1, %mask) {opset = 17} : (!any, !mask) -> !any
  %3 = onnx.Softmax(%2) {opset = 17} : (!any) -> !any
  %4 = onnx.MatMul(%3, %v) {opset = 17} : (!any, !heads) -> !any
  return %4 : !any
}

// CHECK-LABEL: @a_factor_on_the_keys_moves_to_the_queries
// CHECK: weave.fusion
// CHECK: %[[QUERIES:.*]] = weave.elementwise div
// CHECK-NEXT: weave.matmul %[[QUERIES]], %arg
func.func @a_factor_on_the_keys_moves_to_the_queries(%q: !heads, %k: !heads, %v: !heads, %s: !scalar) -> !any {
  %0 = onnx.Div(%k, %s) {opset = 17} : (!heads, !scalar) -> !any
  %1 = onnx.MatMul(%q, %0) {opset = 17} : (!heads, !any) -> !any
  %2 = onnx.Softmax(%1) {opset = 17} : (!any) -> !any
  %3 = onnx.MatMul(%2, %v) {opset = 17} : (!any, !heads) -> !any
  return %3 : !any
}

// CHECK-LABEL: @a_division_by_the_keys_is_no_factor
// CHECK: weave.elementwise div
// CHECK: weave.fusion
// CHECK-NOT: weave.elementwise
// CHECK: weave.matmul
func.func @a_division_by_the_keys_is_no_factor(%q: !heads, %k: !heads, %v: !heads, %s: !scalar) -> !any {
  %0 = onnx.Div(%s, %k) {opset = 17} : (!scalar, !heads) -> !any
  %1 = onnx.MatMul(%q, %0) {opset = 17} : (!heads, !any) -> !any
  %2 = onnx.Softmax(%1) {opset = 17} : (!any) -> !any
  %3 = onnx.MatMul(%2, %v) {opset = 17} : (!any, !heads) -> !any
  return %3 : !any
}

// CHECK-LABEL: @work_on_a_mask_stays_outside
// CHECK: weave.elementwise exp
// CHECK: weave.fusion
// CHECK: weave.matmul
func.func @work_on_a_mask_stays_outside(%q: !heads, %k: !heads, %v: !heads, %mask: !mask) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Exp(%mask) {opset = 17} : (!mask) -> !any
  %2 = onnx.Add(%0, %1) {opset = 17} : (!any, !any) -> !any
  %3 = onnx.Softmax(%2) {opset = 17} : (!any) -> !any
  %4 = onnx.MatMul(%3, %v) {opset = 17} : (!any, !heads) -> !any
  return %4 : !any
}

// CHECK-LABEL: @nan_becomes_zero
// CHECK: weave.fusion
// CHECK: weave.elementwise select
// CHECK-NEXT: weave.matmul
func.func @nan_becomes_zero(%q: !heads, %k: !heads, %v: !heads) -> !any {
  %fill = weave.constant dense<0.0> : tensor<f32> -> !scalar
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Softmax(%0) {opset = 17} : (!any) -> !any
  %2 = onnx.IsNaN(%1) {opset = 17} : (!any) -> !any
  %3 = onnx.Where(%2, %fill, %1) {opset = 17} : (!any, !scalar, !any) -> !any
  %4 = onnx.MatMul(%3, %v) {opset = 17} : (!any, !heads) -> !any
  return %4 : !any
}

// The implicit check finds no kernel in any of the rest.

// CHECK-LABEL: @nan_becomes_another_number
func.func @nan_becomes_another_number(%q: !heads, %k: !heads, %v: !heads) -> !any {
  %fill = weave.constant dense<1.0> : tensor<f32> -> !scalar
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Softmax(%0) {opset = 17} : (!any) -> !any
  %2 = onnx.IsNaN(%1) {opset = 17} : (!any) -> !any
  %3 = onnx.Where(%2, %fill, %1) {opset = 17} : (!any, !scalar, !any) -> !any
  %4 = onnx.MatMul(%3, %v) {opset = 17} : (!any, !heads) -> !any
  return %4 : !any
}

// CHECK-LABEL: @softmax_over_the_queries
func.func @softmax_over_the_queries(%q: !heads, %k: !heads, %v: !heads) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Softmax(%0) {axis = 1, opset = 17} : (!any) -> !any
  %2 = onnx.MatMul(%1, %v) {opset = 17} : (!any, !heads) -> !any
  return %2 : !any
}

// CHECK-LABEL: @softmax_over_queries_and_keys
func.func @softmax_over_queries_and_keys(%q: !heads, %k: !heads, %v: !heads) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Softmax(%0) {axis = 1, opset = 11} : (!any) -> !any
  %2 = onnx.MatMul(%1, %v) {opset = 17} : (!any, !heads) -> !any
  return %2 : !any
}

// CHECK-LABEL: @the_weights_are_an_output
func.func @the_weights_are_an_output(%q: !heads, %k: !heads, %v: !heads) -> (!any, !any) {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Softmax(%0) {opset = 17} : (!any) -> !any
  %2 = onnx.MatMul(%1, %v) {opset = 17} : (!any, !heads) -> !any
  return %2, %1 : !any, !any
}

// CHECK-LABEL: @the_weights_are_the_values_too
func.func @the_weights_are_the_values_too(%q: !heads, %k: !heads) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Softmax(%0) {opset = 17} : (!any) -> !any
  %2 = onnx.MatMul(%1, %1) {opset = 17} : (!any, !any) -> !any
  return %2 : !any
}

// CHECK-LABEL: @the_weights_are_masked_after_the_softmax
func.func @the_weights_are_masked_after_the_softmax(%q: !heads, %k: !heads, %v: !heads, %mask: !mask) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Softmax(%0) {opset = 17} : (!any) -> !any
  %2 = onnx.Mul(%1, %mask) {opset = 17} : (!any, !mask) -> !any
  %3 = onnx.MatMul(%2, %v) {opset = 17} : (!any, !heads) -> !any
  return %3 : !any
}

// CHECK-LABEL: @a_score_is_read_in_two_places
func.func @a_score_is_read_in_two_places(%q: !heads, %k: !heads, %v: !heads) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Transpose(%0) {perm = array<i64: 0, 2, 1>, opset = 17} : (!any) -> !any
  %2 = onnx.Add(%0, %1) {opset = 17} : (!any, !any) -> !any
  %3 = onnx.Softmax(%2) {opset = 17} : (!any) -> !any
  %4 = onnx.MatMul(%3, %v) {opset = 17} : (!any, !heads) -> !any
  return %4 : !any
}

!oneQuery = !weave.tensor<[2, 1, 8] float32>
!wideValues = !weave.tensor<[2, 8, 512] float32>

// CHECK-LABEL: @one_query
// CHECK: weave.fusion
func.func @one_query(%q: !oneQuery, %k: !heads, %v: !heads) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!oneQuery, !heads) -> !any
  %1 = onnx.Softmax(%0) {opset = 17} : (!any) -> !any
  %2 = onnx.MatMul(%1, %v) {opset = 17} : (!any, !heads) -> !any
  return %2 : !any
}

// CHECK-LABEL: @the_heads_are_too_wide
func.func @the_heads_are_too_wide(%q: !heads, %k: !heads, %v: !wideValues) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.Softmax(%0) {opset = 17} : (!any) -> !any
  %2 = onnx.MatMul(%1, %v) {opset = 17} : (!any, !wideValues) -> !any
  return %2 : !any
}

// CHECK-LABEL: @another_product_is_a_bias
// CHECK: %[[BIAS:.*]] = weave.matmul %arg0, %arg3
// CHECK: weave.fusion({{.*}}%[[BIAS]]
func.func @another_product_is_a_bias(%q: !heads, %k: !heads, %v: !heads, %positions: !heads) -> !any {
  %0 = onnx.MatMul(%q, %k) {opset = 17} : (!heads, !heads) -> !any
  %1 = onnx.MatMul(%q, %positions) {opset = 17} : (!heads, !heads) -> !any
  %2 = onnx.Add(%0, %1) {opset = 17} : (!any, !any) -> !any
  %3 = onnx.Softmax(%2) {opset = 17} : (!any) -> !any
  %4 = onnx.MatMul(%3, %v) {opset = 17} : (!any, !heads) -> !any
  return %4 : !any
}
