// RUN: opweave-opt %s --weave-to-fused=cpu=skylake-avx512 | FileCheck %s

!large = !weave.tensor<[1, 64, 56, 56] float32>
!filter = !weave.tensor<[1, 64, 64, 3, 3] float32>

// CHECK-LABEL: @stores_transformed_weights
// CHECK: %[[POINTS:.*]] = weave.constant {{.*}} !weave.tensor<[1, 36, 64, 64] float32
// CHECK: weave.fusion({{.*}}, %[[POINTS]])
// CHECK: weave.conv {{.*}}weave.winograd = array<i64: 4, 4>
func.func @stores_transformed_weights(%x: !large) -> !large {
  %w = weave.constant dense<0.5> : tensor<1x64x64x3x3xf32> -> !filter
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!large, !filter) -> !large
  return %0 : !large
}

!small = !weave.tensor<[1, 256, 7, 7] float32>

// CHECK-LABEL: @keeps_weights_small_for_few_tiles
// CHECK-NOT: [1, 36, 256, 256]
// CHECK: weave.conv {{.*}}weave.winograd = array<i64: 4, 4>
func.func @keeps_weights_small_for_few_tiles(%x: !small) -> !small {
  %w = weave.constant dense<0.5> : tensor<1x256x256x3x3xf32> -> !weave.tensor<[1, 256, 256, 3, 3] float32>
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!small, !weave.tensor<[1, 256, 256, 3, 3] float32>) -> !small
  return %0 : !small
}

// CHECK-LABEL: @leaves_weights_that_are_inputs
// CHECK-NOT: weave.winograd
func.func @leaves_weights_that_are_inputs(%x: !large, %w: !filter) -> !large {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!large, !filter) -> !large
  return %0 : !large
}

// CHECK-LABEL: @leaves_windows_wholly_in_padding
// CHECK-NOT: weave.winograd
func.func @leaves_windows_wholly_in_padding(%x: !large) -> !weave.tensor<[1, 64, 58, 56] float32> {
  %w = weave.constant dense<0.5> : tensor<1x64x64x3x3xf32> -> !filter
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[3, 1]>, after = #weave.dims<[1, 1]>} : (!large, !filter) -> !weave.tensor<[1, 64, 58, 56] float32>
  return %0 : !weave.tensor<[1, 64, 58, 56] float32>
}

// CHECK-LABEL: @leaves_few_channels
// CHECK-NOT: weave.winograd
func.func @leaves_few_channels(%x: !weave.tensor<[1, 2, 58, 58] float32>) -> !large {
  %w = weave.constant dense<0.5> : tensor<1x64x2x3x3xf32> -> !weave.tensor<[1, 64, 2, 3, 3] float32>
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!weave.tensor<[1, 2, 58, 58] float32>, !weave.tensor<[1, 64, 2, 3, 3] float32>) -> !large
  return %0 : !large
}

!bytes = !weave.tensor<[1, 64, 56, 56] int16>
!byte_filter = !weave.tensor<[1, 64, 64, 3, 3] int8>
!sums = !weave.tensor<[1, 64, 56, 56] int32>

// CHECK-LABEL: @transforms_bytes_into_int16
// CHECK: weave.constant {{.*}} !weave.tensor<[1, 36, 64, 64] int16
// CHECK: weave.conv {{.*}}weave.winograd = array<i64: 4, 4>
func.func @transforms_bytes_into_int16(%x: !bytes) -> !sums {
  %w = weave.constant dense<3> : tensor<1x64x64x3x3xsi8> -> !byte_filter
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>, widens} : (!bytes, !byte_filter) -> !sums
  return %0 : !sums
}
