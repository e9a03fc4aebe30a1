// RUN: opweave-opt %s --place-padding=cpu=haswell | FileCheck %s

!scalar = !weave.tensor<[] float32>
!signal = !weave.tensor<[1, 8, 6] float32>
!filter = !weave.tensor<[1, 8, 8, 3] float32>

// CHECK-LABEL: @absorbs_zeros
// CHECK-NEXT: weave.conv %arg0, %arg1 {after = #weave.dims<[2]>, before = #weave.dims<[3]>
func.func @absorbs_zeros(%x: !weave.tensor<[1, 8, 3] float32>, %w: !filter) -> !signal {
  %fill = weave.constant dense<0.0> : tensor<f32> -> !scalar
  %0 = weave.pad %x, %fill {before = #weave.dims<[0, 0, 2]>, after = #weave.dims<[0, 0, 1]>} : (!weave.tensor<[1, 8, 3] float32>, !scalar) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[1]>, after = #weave.dims<[1]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

// CHECK-LABEL: @keeps_another_fill
// CHECK: %[[PADDED:.*]] = weave.pad
// CHECK-NEXT: weave.conv %[[PADDED]], %arg1 {after = #weave.dims<[1]>, before = #weave.dims<[1]>
func.func @keeps_another_fill(%x: !weave.tensor<[1, 8, 3] float32>, %w: !filter) -> !signal {
  %fill = weave.constant dense<1.0> : tensor<f32> -> !scalar
  %0 = weave.pad %x, %fill {before = #weave.dims<[0, 0, 2]>, after = #weave.dims<[0, 0, 1]>} : (!weave.tensor<[1, 8, 3] float32>, !scalar) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[1]>, after = #weave.dims<[1]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

// CHECK-LABEL: @keeps_padded_channels
// CHECK: %[[PADDED:.*]] = weave.pad
// CHECK-NEXT: weave.conv %[[PADDED]], %arg1 {after = #weave.dims<[1]>, before = #weave.dims<[1]>
func.func @keeps_padded_channels(%x: !weave.tensor<[1, 7, 6] float32>, %w: !filter) -> !signal {
  %fill = weave.constant dense<0.0> : tensor<f32> -> !scalar
  %0 = weave.pad %x, %fill {before = #weave.dims<[0, 1, 0]>, after = #weave.dims<[0, 0, 0]>} : (!weave.tensor<[1, 7, 6] float32>, !scalar) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[1]>, after = #weave.dims<[1]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

// CHECK-LABEL: @keeps_a_crop
// CHECK: %[[PADDED:.*]] = weave.pad
// CHECK-NEXT: weave.conv %[[PADDED]], %arg1 {after = #weave.dims<[1]>, before = #weave.dims<[1]>
func.func @keeps_a_crop(%x: !weave.tensor<[1, 8, 7] float32>, %w: !filter) -> !signal {
  %fill = weave.constant dense<0.0> : tensor<f32> -> !scalar
  %0 = weave.pad %x, %fill {before = #weave.dims<[0, 0, -1]>, after = #weave.dims<[0, 0, 0]>} : (!weave.tensor<[1, 8, 7] float32>, !scalar) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[1]>, after = #weave.dims<[1]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

!narrow = !weave.tensor<[1, 3, 6] float32>
!stem = !weave.tensor<[1, 8, 3, 3] float32>

// CHECK-LABEL: @extracts_for_few_channels
// CHECK: %[[PADDED:.*]] = weave.pad %arg0, %{{.*}} {after = #weave.dims<[0, 0, 0]>, before = #weave.dims<[0, 0, 2]>}
// CHECK-NEXT: weave.conv %[[PADDED]], %arg1 {after = #weave.dims<[0]>, before = #weave.dims<[0]>
func.func @extracts_for_few_channels(%x: !narrow, %w: !stem) -> !signal {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[2]>, after = #weave.dims<[0]>} : (!narrow, !stem) -> !signal
  return %0 : !signal
}
