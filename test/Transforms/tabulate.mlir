// RUN: opweave-opt %s --front-to-weave --fuse --tabulate=cpu=znver4 | FileCheck %s
// RUN: opweave-opt %s --front-to-weave --fuse --tabulate=cpu=haswell | FileCheck %s --check-prefix=AVX2

// AVX2-NOT: weave.gather

!any = !weave.untyped
!bytes = !weave.tensor<[40] int8>
!scale = !weave.tensor<[] float32>

// CHECK-LABEL: @a_curve
// CHECK: weave.constant {{.*}}[256] uint8>
// CHECK-NOT: tanh
// CHECK: weave.gather
// CHECK-NEXT: weave.yield
func.func @a_curve(%x: !bytes) -> !any {
  %s = weave.constant dense<0.01> : tensor<f32> -> !scale
  %0 = onnx.DequantizeLinear(%x, %s) {opset = 13} : (!bytes, !scale) -> !any
  %1 = onnx.Tanh(%0) {opset = 13} : (!any) -> !any
  %2 = onnx.QuantizeLinear(%1, %s) {opset = 13} : (!any, !scale) -> !any
  return %2 : !any
}

// CHECK-LABEL: @a_change_of_scale
// CHECK-NOT: weave.gather
func.func @a_change_of_scale(%x: !bytes) -> !any {
  %s = weave.constant dense<0.01> : tensor<f32> -> !scale
  %0 = onnx.DequantizeLinear(%x, %s) {opset = 13} : (!bytes, !scale) -> !any
  %1 = onnx.QuantizeLinear(%0, %s) {opset = 13} : (!any, !scale) -> !any
  return %1 : !any
}

// CHECK-LABEL: @a_scale_at_run_time
// CHECK-NOT: weave.gather
func.func @a_scale_at_run_time(%x: !bytes, %s: !scale) -> !any {
  %0 = onnx.DequantizeLinear(%x, %s) {opset = 13} : (!bytes, !scale) -> !any
  %1 = onnx.Tanh(%0) {opset = 13} : (!any) -> !any
  %2 = onnx.QuantizeLinear(%1, %s) {opset = 13} : (!any, !scale) -> !any
  return %2 : !any
}
