// RUN: opweave-opt %s --front-to-weave --fuse --skip-round-trips | FileCheck %s

!any = !weave.untyped
!floats = !weave.tensor<[40] float32>
!byte = !weave.tensor<[] uint8>
!scale = !weave.tensor<[] float32>

// CHECK-LABEL: @only_rounds
// CHECK-NOT: elementwise cast
// CHECK: weave.elementwise round
// CHECK-NOT: elementwise cast
// CHECK: return
func.func @only_rounds(%x: !floats) -> !any {
  %s = weave.constant dense<0.3> : tensor<f32> -> !scale
  %zero = weave.constant dense<7> : tensor<ui8> -> !byte
  %0 = onnx.QuantizeLinear(%x, %s, %zero) {opset = 13} : (!floats, !scale, !byte) -> !any
  %1 = onnx.DequantizeLinear(%0, %s, %zero) {opset = 13} : (!any, !scale, !byte) -> !any
  return %1 : !any
}

// CHECK-LABEL: @the_zero_points_differ
// CHECK-NOT: weave.elementwise round
func.func @the_zero_points_differ(%x: !floats) -> !any {
  %s = weave.constant dense<0.3> : tensor<f32> -> !scale
  %zero = weave.constant dense<7> : tensor<ui8> -> !byte
  %0 = onnx.QuantizeLinear(%x, %s, %zero) {opset = 13} : (!floats, !scale, !byte) -> !any
  %1 = onnx.DequantizeLinear(%0, %s) {opset = 13} : (!any, !scale) -> !any
  return %1 : !any
}
