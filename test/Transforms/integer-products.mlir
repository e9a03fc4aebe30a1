// RUN: opweave-opt %s --lower-front --simplify --cse --integer-products=cpu=cascadelake --simplify --fold-constants | FileCheck %s --check-prefixes=CHECK,VNNI
// RUN: opweave-opt %s --lower-front --simplify --cse --integer-products=cpu=neoverse-n1 --simplify --fold-constants | FileCheck %s --check-prefixes=CHECK,SDOT
// RUN: opweave-opt %s --lower-front --simplify --cse --integer-products=cpu=haswell --simplify --fold-constants | FileCheck %s --check-prefixes=CHECK,AVX2

!any = !weave.untyped
!image = !weave.tensor<[1, 3, 4, 4] uint8>
!filter = !weave.tensor<[2, 3, 3, 3] int8>
!byte = !weave.tensor<[] uint8>
!scale = !weave.tensor<[] float32>

// CHECK-LABEL: @pads_depth_to_words_and_edges_with_the_zero_point
// VNNI: weave.conv {{.*}}fill = 7 {{.*}}widens} : (!weave.tensor<[1, 4, 4, 4] uint8>, !weave.tensor<[1, 2, 4, 3, 3] int8>)
// SDOT: weave.conv {{.*}}fill = -121 {{.*}}widens} : (!weave.tensor<[1, 4, 4, 4] int8>, !weave.tensor<[1, 2, 4, 3, 3] int8>)
// AVX2: weave.conv {{.*}}widens} : (!weave.tensor<[1, 4, 4, 4] int16>, !weave.tensor<[1, 2, 4, 3, 3] int8>)
// CHECK-NOT: weave.conv
func.func @pads_depth_to_words_and_edges_with_the_zero_point(%x: !image) -> !any {
  %w = weave.constant dense<2> : tensor<2x3x3x3xsi8> -> !filter
  %zero = weave.constant dense<7> : tensor<ui8> -> !byte
  %0 = onnx.ConvInteger(%x, %w, %zero) {opset = 13, pads = array<i64: 1, 1, 1, 1>} : (!image, !filter, !byte) -> !any
  return %0 : !any
}

!depthwise = !weave.tensor<[3, 1, 3, 3] int8>

// CHECK-LABEL: @depthwise_multiplies_exact_floats
// CHECK: weave.conv {{.*}}weave.exact} : (!weave.tensor<[1, 3, 4, 4] float32>
func.func @depthwise_multiplies_exact_floats(%x: !image, %w: !depthwise) -> !any {
  %0 = onnx.ConvInteger(%x, %w) {opset = 13, group = 3} : (!image, !depthwise) -> !any
  return %0 : !any
}

!rows = !weave.tensor<[5, 8] uint8>
!columns = !weave.tensor<[8, 2] int8>

// CHECK-LABEL: @qdq_gets_one_factor
// CHECK: weave.matmul {{.*}}{widens}
// CHECK-NOT: weave.elementwise div
// CHECK: weave.elementwise mul
// CHECK-NOT: weave.elementwise {{mul|div}}
// CHECK: return
func.func @qdq_gets_one_factor(%x: !rows) -> !any {
  %w = weave.constant dense<2> : tensor<8x2xsi8> -> !columns
  %s = weave.constant dense<0.3> : tensor<f32> -> !scale
  %0 = onnx.DequantizeLinear(%x, %s) {opset = 13} : (!rows, !scale) -> !any
  %1 = onnx.DequantizeLinear(%w, %s) {opset = 13} : (!columns, !scale) -> !any
  %2 = onnx.MatMul(%0, %1) {opset = 13} : (!any, !any) -> !any
  %3 = onnx.QuantizeLinear(%2, %s) {opset = 13} : (!any, !scale) -> !any
  return %3 : !any
}

!scales = !weave.tensor<[8] float32>

// CHECK-LABEL: @a_scale_along_the_depth_stays_in_float
// CHECK: weave.matmul %{{[0-9]+}}, %{{[0-9]+}} : (!weave.tensor<[5, 8] float32>
func.func @a_scale_along_the_depth_stays_in_float(%x: !rows, %each: !scales) -> !any {
  %w = weave.constant dense<2> : tensor<8x2xsi8> -> !columns
  %s = weave.constant dense<0.3> : tensor<f32> -> !scale
  %0 = onnx.DequantizeLinear(%x, %each) {opset = 13} : (!rows, !scales) -> !any
  %1 = onnx.DequantizeLinear(%w, %s) {opset = 13} : (!columns, !scale) -> !any
  %2 = onnx.MatMul(%0, %1) {opset = 13} : (!any, !any) -> !any
  return %2 : !any
}

// CHECK-LABEL: @pools_the_bytes
// CHECK-NOT: float32
// CHECK: weave.reduce max {{.*}} uint8>
// CHECK-NOT: float32
// CHECK: return
func.func @pools_the_bytes(%x: !image) -> !any {
  %s = weave.constant dense<0.3> : tensor<f32> -> !scale
  %0 = onnx.DequantizeLinear(%x, %s) {opset = 13} : (!image, !scale) -> !any
  %1 = onnx.MaxPool(%0) {opset = 13, kernel_shape = array<i64: 3, 3>, pads = array<i64: 1, 1, 1, 1>} : (!any) -> !any
  %2 = onnx.QuantizeLinear(%1, %s) {opset = 13} : (!any, !scale) -> !any
  return %2 : !any
}

// CHECK-LABEL: @a_negative_scale_turns_the_order
// CHECK: weave.reduce max {{.*}} float32>
func.func @a_negative_scale_turns_the_order(%x: !image) -> !any {
  %s = weave.constant dense<-0.3> : tensor<f32> -> !scale
  %0 = onnx.DequantizeLinear(%x, %s) {opset = 13} : (!image, !scale) -> !any
  %1 = onnx.MaxPool(%0) {opset = 13, kernel_shape = array<i64: 3, 3>} : (!any) -> !any
  return %1 : !any
}
