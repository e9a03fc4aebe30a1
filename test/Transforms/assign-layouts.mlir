// RUN: opweave-opt %s --fuse --assign-layouts=cpu=skylake-avx512 | FileCheck %s --implicit-check-not=weave.fusion
// RUN: opweave-opt %s --fuse --assign-layouts='cpu=skylake-avx512 force=nchw' | FileCheck %s --check-prefix=PLAIN
// RUN: opweave-opt %s --fuse --assign-layouts='cpu=skylake-avx512 force=nChw16c' | FileCheck %s --check-prefix=BLOCKED
// RUN: not opweave-opt %s --fuse --assign-layouts='force=sideways' 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: 'sideways'

!image = !weave.tensor<[1, 64, 28, 28] float32>
!taps = !weave.tensor<[1, 64, 64, 3, 3] float32>
!rgb = !weave.tensor<[1, 3, 28, 28] float32>
!stem = !weave.tensor<[1, 64, 3, 1, 1] float32>
!pooled = !weave.tensor<[1, 64, 1, 1] float32>

// PLAIN: weave.fusion(%arg0) {{.*}} acdb> {
// PLAIN: weave.fusion{{.*}} -> !weave.tensor<[1, 64, 28, 28] float32> {
// BLOCKED: weave.fusion(%arg0) {{.*}} acdb> {
// BLOCKED: weave.fusion{{.*}} -> !weave.tensor<[1, 64, 28, 28] float32, aBcd16b> {

// CHECK-LABEL: @channels_last_between_row_major_ports
// CHECK: %[[INPUT:.*]] = weave.fusion(%arg0) {weave.boundary = "It converts a layout that its reader would be slower in."} {{.*}} acdb> {
// CHECK: %[[PACKED:.*]] = weave.reorder %{{.*}} -> !weave.tensor<[1, 64, 64, 3, 3] float32, aBCde{{[0-9]+}}c{{[0-9]+}}b>
// CHECK: %[[FIRST:.*]] = weave.fusion(%[[INPUT]], %[[PACKED]]) {{.*}} acdb> {
// CHECK: %[[SECOND:.*]] = weave.fusion(%[[FIRST]], %[[PACKED]]) {{.*}} acdb> {
// CHECK: weave.fusion(%[[SECOND]]) {{.*}} -> !weave.tensor<[1, 64, 28, 28] float32> {
func.func @channels_last_between_row_major_ports(%x: !image) -> !image {
  %w = weave.constant dense<1.0> : tensor<1x64x64x3x3xf32> -> !taps
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !taps) -> !image
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !taps) -> !image
  return %1 : !image
}

// CHECK-LABEL: @readers_share_a_reorder
// CHECK: %[[INPUT:.*]] = weave.fusion(%arg0) {{.*}} acdb> {
// CHECK: weave.fusion(%[[INPUT]],
// CHECK: weave.fusion(%[[INPUT]],
// CHECK: weave.fusion({{.*}}) {{.*}} -> !weave.tensor<[1, 64, 1, 1] float32> {
func.func @readers_share_a_reorder(%x: !image) -> !pooled {
  %w = weave.constant dense<1.0> : tensor<1x64x64x3x3xf32> -> !taps
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !taps) -> !image
  %1 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 2, 2>, before = #weave.dims<[2, 2]>, after = #weave.dims<[2, 2]>} : (!image, !taps) -> !image
  %2 = weave.elementwise add %0, %1 : (!image, !image) -> !image
  %3 = weave.reduce add %2 {axes = array<i64: 2, 3>} : (!image) -> !pooled
  return %3 : !pooled
}

// No kernel converts a layout: the stem reads its few channels in place, the maps on both branches
// follow the convolutions around them, and the pool reads what it is given.
// CHECK-LABEL: @branches_agree_at_their_join
// CHECK: %[[STEM:.*]] = weave.fusion(%arg0, {{.*}} acdb> {
// CHECK: %[[LEFT:.*]] = weave.fusion(%[[STEM]]) {{.*}} acdb> {
// CHECK: %[[RIGHT:.*]] = weave.fusion(%[[STEM]]) {{.*}} acdb> {
// CHECK: %[[JOINED:.*]] = weave.fusion(%[[LEFT]], %{{.*}}, %[[RIGHT]]) {{.*}} acdb> {
// CHECK: weave.fusion(%[[JOINED]]) {{.*}} -> !weave.tensor<[1, 64, 1, 1] float32> {
func.func @branches_agree_at_their_join(%x: !rgb) -> !pooled {
  %s = weave.constant dense<1.0> : tensor<1x64x3x1x1xf32> -> !stem
  %w = weave.constant dense<1.0> : tensor<1x64x64x3x3xf32> -> !taps
  %0 = weave.conv %x, %s {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!rgb, !stem) -> !image
  %1 = weave.slice %0 {starts = #weave.dims<[0, 0, 27, 0]>, steps = array<i64: 1, 1, -1, 1>} : (!image) -> !image
  %2 = weave.elementwise exp %1 : (!image) -> !image
  %3 = weave.elementwise abs %1 : (!image) -> !image
  %4 = weave.reorder %3 : (!image) -> !image
  %5 = weave.conv %2, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !taps) -> !image
  %6 = weave.elementwise add %5, %4 : (!image, !image) -> !image
  %7 = weave.reduce add %6 {axes = array<i64: 2, 3>} : (!image) -> !pooled
  return %7 : !pooled
}

// CHECK-LABEL: @a_map_converts_as_it_stores
// CHECK: %[[MAP:.*]] = weave.fusion(%arg0) {{.*}} acdb> {
// CHECK: weave.elementwise exp
// CHECK: weave.fusion(%[[MAP]],
// CHECK: weave.fusion
func.func @a_map_converts_as_it_stores(%x: !image) -> !pooled {
  %w = weave.constant dense<1.0> : tensor<1x64x64x3x3xf32> -> !taps
  %0 = weave.elementwise exp %x : (!image) -> !image
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !taps) -> !image
  %2 = weave.reduce add %1 {axes = array<i64: 2, 3>} : (!image) -> !pooled
  return %2 : !pooled
}

!strip = !weave.tensor<[1, 24, 28, "width"] float32>
!stripTaps = !weave.tensor<[1, 24, 24, 3, 3] float32>

// A tap in the padding reads a fixed run of zeros, which cannot reach a second block of channels
// that lies a dynamic distance away.
// BLOCKED-LABEL: @a_forced_layout_that_a_kernel_cannot_read
// BLOCKED: %[[FORCED:.*]] = weave.fusion{{.*}} -> !weave.tensor<[1, 24, 28, "width"] float32, aBcd16b> {
// BLOCKED: weave.fusion(%[[FORCED]]) {{.*}} acdb> {
// BLOCKED: weave.conv

// Unforced, each pixel that a convolution stores is padded to whole vectors.
// CHECK-LABEL: @a_forced_layout_that_a_kernel_cannot_read
// CHECK: weave.fusion(%arg0) {{.*}} acdb> {
// CHECK: weave.fusion{{.*}} aBcd32b> {
// CHECK: weave.fusion{{.*}} aBcd32b> {
// CHECK: weave.fusion
func.func @a_forced_layout_that_a_kernel_cannot_read(%x: !strip) -> !strip {
  %w = weave.constant dense<1.0> : tensor<1x24x24x3x3xf32> -> !stripTaps
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!strip, !stripTaps) -> !strip
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!strip, !stripTaps) -> !strip
  return %1 : !strip
}

!pixels = !weave.tensor<[1, 28, 28, 64] float32>

// CHECK-LABEL: @channels_last_ports_need_no_reorder
// CHECK: weave.fusion(%arg0, {{.*}} acdb> {
// CHECK: weave.transpose
// CHECK-NEXT: weave.conv
// CHECK: weave.fusion{{.*}} -> !weave.tensor<[1, 28, 28, 64] float32> {
func.func @channels_last_ports_need_no_reorder(%x: !pixels) -> !pixels {
  %w = weave.constant dense<1.0> : tensor<1x64x64x3x3xf32> -> !taps
  %0 = weave.transpose %x {permutation = array<i64: 0, 3, 1, 2>} : (!pixels) -> !image
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !taps) -> !image
  %2 = weave.transpose %1 {permutation = array<i64: 0, 2, 3, 1>} : (!image) -> !pixels
  return %2 : !pixels
}

!matrix = !weave.tensor<[128, 128] float32>
!cube = !weave.tensor<[128, 128, 128] float32>

// CHECK-LABEL: @a_kernel_packs_the_weights_that_it_computes
// CHECK-NEXT: %[[PACKED:.*]] = weave.fusion(%arg1) {{.*}} -> !weave.tensor<[128, 128] float32, Ba{{[0-9]+}}b>
// CHECK-NOT: weave.reorder
// CHECK: weave.fusion(%arg0, %[[PACKED]])
func.func @a_kernel_packs_the_weights_that_it_computes(%x: !cube, %w: !matrix) -> !cube {
  %0 = weave.elementwise exp %w : (!matrix) -> !matrix
  %1 = weave.matmul %x, %0 : (!cube, !matrix) -> !cube
  return %1 : !cube
}

// CHECK-LABEL: @matmul_absorbs_a_transpose_of_whole_rows
// CHECK: weave.fusion(%arg0, %{{.*}}) {{.*}} -> !weave.tensor<[128, 128, 128] float32, bac> {
// CHECK: weave.fusion
func.func @matmul_absorbs_a_transpose_of_whole_rows(%x: !cube) -> !cube {
  %w = weave.constant dense<1.0> : tensor<128x128xf32> -> !matrix
  %0 = weave.matmul %x, %w : (!cube, !matrix) -> !cube
  %1 = weave.transpose %0 {permutation = array<i64: 1, 0, 2>} : (!cube) -> !cube
  return %1 : !cube
}

!joined = !weave.tensor<[128, 16384] float32>

// CHECK-LABEL: @also_before_a_reshape
// CHECK: weave.fusion(%arg0, %{{.*}}) {{.*}} -> !weave.tensor<[128, 128, 128] float32, bac> {
// CHECK-COUNT-2: weave.fusion
func.func @also_before_a_reshape(%x: !cube) -> !joined {
  %w = weave.constant dense<1.0> : tensor<128x128xf32> -> !matrix
  %0 = weave.matmul %x, %w : (!cube, !matrix) -> !cube
  %1 = weave.transpose %0 {permutation = array<i64: 1, 0, 2>} : (!cube) -> !cube
  %2 = weave.reshape %1 : (!cube) -> !joined
  return %2 : !joined
}

// CHECK-LABEL: @but_none_that_splits_rows
// CHECK: weave.fusion(%arg0, %{{.*}}) {{.*}} -> !weave.tensor<[128, 128, 128] float32> {
// CHECK: weave.fusion
func.func @but_none_that_splits_rows(%x: !cube) -> !cube {
  %w = weave.constant dense<1.0> : tensor<128x128xf32> -> !matrix
  %0 = weave.matmul %x, %w : (!cube, !matrix) -> !cube
  %1 = weave.transpose %0 {permutation = array<i64: 0, 2, 1>} : (!cube) -> !cube
  return %1 : !cube
}
