// RUN: opweave-opt %s --front-to-weave=cpu=haswell -o %t
// RUN: FileCheck %s --check-prefix=WEAVE --implicit-check-not=weave.elementwise < %t
// RUN: opweave-opt %t --weave-to-fused=cpu=haswell | FileCheck %s --check-prefix=FUSED --implicit-check-not=weave.fusion
// RUN: not opweave-opt %t --weave-to-fused=cpu=abacus 2>&1 | FileCheck %s --check-prefix=UNKNOWN

!image = !weave.tensor<["batch", 3, 8, 8] float32>
!filter = !weave.tensor<[16, 3, 3, 3] float32>
!channels = !weave.tensor<[16] float32>

// The batch norm's factor goes into the weights, and only its bias remains.
// WEAVE: %[[WEIGHTS:.*]] = weave.constant dense_resource<{{.*}}> : tensor<1x16x3x3x3xf32>
// WEAVE: weave.conv %arg0, %[[WEIGHTS]]
// WEAVE: weave.elementwise add
// WEAVE: weave.elementwise max

// FUSED: func.func @main
// FUSED-SAME: weave.workspace_bytes
// FUSED: %[[PACKED:.*]] = weave.constant {{.*}} -> !weave.tensor<[1, 16, 3, 3, 3] float32, aBCde3c16b>
// FUSED: weave.fusion(%arg0, %[[PACKED]], %{{.*}}) {{.*}} -> !weave.tensor<["batch", 16, 8, 8] float32> {
// FUSED: weave.pad
// FUSED: weave.conv
// FUSED: weave.elementwise add
// FUSED: weave.elementwise max

// UNKNOWN: 'abacus' is not a known CPU
func.func @main(%x: !image) -> !weave.untyped {
  %w = weave.constant dense<1.0> : tensor<16x3x3x3xf32> -> !filter
  %c = weave.constant dense<4.0> : tensor<16xf32> -> !channels
  %0 = onnx.Conv(%x, %w) {pads = array<i64: 1, 1, 1, 1>, opset = 17} : (!image, !filter) -> !weave.untyped
  %1 = onnx.BatchNormalization(%0, %c, %c, %c, %c) {opset = 17} : (!weave.untyped, !channels, !channels, !channels, !channels) -> !weave.untyped
  %2 = onnx.Relu(%1) {opset = 17} : (!weave.untyped) -> !weave.untyped
  return %2 : !weave.untyped
}
