// RUN: opweave-opt %s --fuse --assign-layouts=cpu=haswell | FileCheck %s

!signal = !weave.tensor<[1, 16, 12] float32>
!filter = !weave.tensor<[1, 16, 16, 1] float32>
!stem = !weave.tensor<[1, 16, 3, 1] float32>
!narrow = !weave.tensor<[1, 3, 12] float32>

// CHECK-LABEL: @channels_last_between_row_major_ports
// CHECK: %[[INPUT:.*]] = weave.fusion(%arg0) : {{.*}} -> !weave.tensor<[1, 16, 12] float32, acb>
// CHECK: %[[PACKED:.*]] = weave.reorder %{{.*}} -> !weave.tensor<[1, 16, 16, 1] float32, aBCd16c16b>
// CHECK: %[[FIRST:.*]] = weave.fusion(%[[INPUT]], %[[PACKED]]) : {{.*}} -> !weave.tensor<[1, 16, 12] float32, acb>
// CHECK: %[[SECOND:.*]] = weave.fusion(%[[FIRST]], %[[PACKED]]) : {{.*}} -> !weave.tensor<[1, 16, 12] float32, acb>
// CHECK: weave.fusion(%[[SECOND]]) : {{.*}} -> !weave.tensor<[1, 16, 12] float32> {
func.func @channels_last_between_row_major_ports(%x: !signal) -> !signal {
  %w = weave.constant dense<1.0> : tensor<1x16x16x1xf32> -> !filter
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !filter) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

// CHECK-LABEL: @few_channels_are_read_in_place_and_a_map_follows_its_input
// CHECK: %[[CONV:.*]] = weave.fusion(%arg0, %{{.*}}) : {{.*}} -> !weave.tensor<[1, 16, 12] float32, acb>
// CHECK: weave.fusion(%[[CONV]]) : {{.*}} -> !weave.tensor<[1, 16, 12] float32, acb>
func.func @few_channels_are_read_in_place_and_a_map_follows_its_input(%x: !narrow, %w: !stem) -> (!signal, !signal) {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!narrow, !stem) -> !signal
  %1 = weave.slice %0 {starts = #weave.dims<[0, 0, 11]>, steps = array<i64: 1, 1, -1>} : (!signal) -> !signal
  %2 = weave.elementwise exp %1 : (!signal) -> !signal
  %3 = weave.elementwise neg %2 : (!signal) -> !signal
  %4 = weave.elementwise abs %2 : (!signal) -> !signal
  return %3, %4 : !signal, !signal
}

!matrix = !weave.tensor<[16, 16] float32>
!cube = !weave.tensor<[16, 16, 16] float32>

// CHECK-LABEL: @a_kernel_packs_the_weights_that_it_computes
// CHECK-NEXT: %[[PACKED:.*]] = weave.fusion(%arg1) : {{.*}} -> !weave.tensor<[16, 16] float32, Ba16b>
// CHECK-NOT: weave.reorder
// CHECK: weave.fusion(%arg0, %[[PACKED]])
func.func @a_kernel_packs_the_weights_that_it_computes(%x: !cube, %w: !matrix) -> !cube {
  %0 = weave.elementwise exp %w : (!matrix) -> !matrix
  %1 = weave.matmul %x, %0 : (!cube, !matrix) -> !cube
  return %1 : !cube
}

// CHECK-LABEL: @matmul_absorbs_a_transpose_of_whole_rows
// CHECK: weave.fusion(%arg0, %{{.*}}) : {{.*}} -> !weave.tensor<[16, 16, 16] float32, bac>
func.func @matmul_absorbs_a_transpose_of_whole_rows(%x: !cube, %w: !matrix) -> !cube {
  %0 = weave.matmul %x, %w : (!cube, !matrix) -> !cube
  %1 = weave.transpose %0 {permutation = array<i64: 1, 0, 2>} : (!cube) -> !cube
  return %1 : !cube
}

// CHECK-LABEL: @but_none_that_splits_rows
// CHECK: weave.fusion(%arg0, %{{.*}}) : {{.*}} -> !weave.tensor<[16, 16, 16] float32> {
func.func @but_none_that_splits_rows(%x: !cube, %w: !matrix) -> !cube {
  %0 = weave.matmul %x, %w : (!cube, !matrix) -> !cube
  %1 = weave.transpose %0 {permutation = array<i64: 0, 2, 1>} : (!cube) -> !cube
  return %1 : !cube
}
