// An adapter follows the conventions of the op's own opset.
// RUN: opweave-opt %s --lower-front | FileCheck %s

!cube = !weave.tensor<[2, 3, 4] float32>

// CHECK-LABEL: @old_softmax_spans_the_trailing_axes
// CHECK: weave.reduce max %arg0 {axes = array<i64: 1, 2>}
func.func @old_softmax_spans_the_trailing_axes(%x: !cube) -> !weave.untyped {
  %0 = onnx.Softmax(%x) {opset = 11} : (!cube) -> !weave.untyped
  return %0 : !weave.untyped
}

// CHECK-LABEL: @new_softmax_spans_the_last_axis
// CHECK: weave.reduce max %arg0 {axes = array<i64: 2>}
func.func @new_softmax_spans_the_last_axis(%x: !cube) -> !weave.untyped {
  %0 = onnx.Softmax(%x) {opset = 13} : (!cube) -> !weave.untyped
  return %0 : !weave.untyped
}

// CHECK-LABEL: @axes_as_attribute_or_input
// CHECK-COUNT-2: weave.reduce add %arg0 {axes = array<i64: 1>}
func.func @axes_as_attribute_or_input(%x: !cube) -> (!weave.untyped, !weave.untyped) {
  %0 = onnx.ReduceSum(%x) {axes = array<i64: -2>, opset = 11} : (!cube) -> !weave.untyped
  %axes = weave.constant dense<-2> : tensor<1xsi64> -> !weave.tensor<[1] int64>
  %1 = onnx.ReduceSum(%x, %axes) {opset = 13} : (!cube, !weave.tensor<[1] int64>) -> !weave.untyped
  return %0, %1 : !weave.untyped, !weave.untyped
}

// CHECK-LABEL: @absent_input
// CHECK-NOT: weave.elementwise max
// CHECK: weave.elementwise min %arg0
func.func @absent_input(%x: !cube, %high: !weave.tensor<[] float32>) -> !weave.untyped {
  %low = weave.absent
  %0 = onnx.Clip(%x, %low, %high) {opset = 13} : (!cube, none, !weave.tensor<[] float32>) -> !weave.untyped
  return %0 : !weave.untyped
}
