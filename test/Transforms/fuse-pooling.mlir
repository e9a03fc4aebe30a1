// RUN: opweave-opt %s --fuse --fuse-pooling=cpu=haswell | FileCheck %s --implicit-check-not=weave.reduce

!image = !weave.tensor<[1, 32, 14, 14] float32>
!pooled = !weave.tensor<[1, 32, 1, 1] float32>
!depthwise = !weave.tensor<[32, 1, 1, 3, 3] float32>

// CHECK-LABEL: @lines_are_summed_as_they_are_stored
// CHECK: %[[BOTH:.*]]:2 = weave.fusion
// CHECK: weave.conv
// CHECK-NEXT: weave.elementwise tanh
// CHECK-NEXT: weave.reduce add {{.*}} -> !weave.tensor<[1, 32, 14, 1] float32>
// CHECK: %[[SUM:.*]] = weave.fusion(%[[BOTH]]#0)
// CHECK: weave.reduce add {{.*}} -> !weave.tensor<[1, 32, 1, 1] float32>
// CHECK: return %[[BOTH]]#1, %[[SUM]]
func.func @lines_are_summed_as_they_are_stored(%x: !image, %w: !depthwise) -> (!image, !pooled) {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !depthwise) -> !image
  %1 = weave.elementwise tanh %0 : (!image) -> !image
  %2 = weave.reduce add %1 {axes = array<i64: 2, 3>} : (!image) -> !pooled
  return %1, %2 : !image, !pooled
}

// CHECK-LABEL: @a_maximum_stays
// CHECK: weave.reduce max {{.*}} (!weave.tensor<[1, 32, 14, 14] float32>)
func.func @a_maximum_stays(%x: !image, %w: !depthwise) -> !pooled {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !depthwise) -> !image
  %1 = weave.reduce max %0 {axes = array<i64: 2, 3>} : (!image) -> !pooled
  return %1 : !pooled
}

!dense = !weave.tensor<[1, 32, 32, 3, 3] float32>

// CHECK-LABEL: @a_dense_convolution_has_no_lines
// CHECK: weave.reduce add {{.*}} (!weave.tensor<[1, 32, 14, 14] float32>) -> !weave.tensor<[1, 32, 1, 1] float32>
func.func @a_dense_convolution_has_no_lines(%x: !image, %w: !dense) -> !pooled {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !dense) -> !image
  %1 = weave.reduce add %0 {axes = array<i64: 2, 3>} : (!image) -> !pooled
  return %1 : !pooled
}
