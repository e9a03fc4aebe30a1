// RUN: opweave-opt %s --fuse --fuse-prologues=cpu=haswell | FileCheck %s --implicit-check-not=weave.fusion

!image = !weave.tensor<[1, 16, 28, 28] float32>
!gate = !weave.tensor<[1, 16, 1, 1] float32>
!point = !weave.tensor<[1, 16, 16, 1, 1] float32>
!taps = !weave.tensor<[1, 16, 16, 3, 3] float32>
!pixels = !weave.tensor<[1, 16, 28, 28] uint8>

// CHECK-LABEL: @a_gate_before_a_pointwise_convolution
// CHECK: weave.fusion
// CHECK: weave.elementwise mul
// CHECK-NEXT: weave.conv
func.func @a_gate_before_a_pointwise_convolution(%x: !image, %gate: !gate, %w: !point) -> !image {
  %0 = weave.broadcast %gate : (!gate) -> !image
  %1 = weave.elementwise mul %x, %0 : (!image, !image) -> !image
  %2 = weave.conv %1, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!image, !point) -> !image
  return %2 : !image
}

// CHECK-LABEL: @a_cast_before_taps
// CHECK: weave.fusion
// CHECK: weave.elementwise cast
// CHECK-NEXT: weave.conv
func.func @a_cast_before_taps(%x: !pixels, %w: !taps) -> !image {
  %0 = weave.elementwise cast %x : (!pixels) -> !image
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !taps) -> !image
  return %1 : !image
}

// CHECK-LABEL: @it_is_a_residual_too
// CHECK-COUNT-2: weave.fusion
func.func @it_is_a_residual_too(%x: !image, %w: !point) -> !image {
  %0 = weave.elementwise exp %x : (!image) -> !image
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!image, !point) -> !image
  %2 = weave.elementwise add %1, %0 : (!image, !image) -> !image
  return %2 : !image
}

!depthwise = !weave.tensor<[16, 1, 1, 3, 3] float32>

// CHECK-LABEL: @a_depthwise_convolution_takes_none
// CHECK: weave.fusion{{.*}} "Computing it inside the contraction that reads it would not pay."
// CHECK: weave.fusion
func.func @a_depthwise_convolution_takes_none(%x: !image, %w: !depthwise) -> !image {
  %0 = weave.elementwise exp %x : (!image) -> !image
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!image, !depthwise) -> !image
  return %1 : !image
}

!dynamic = !weave.tensor<[1, 16, "height", "width"] float32>

// CHECK-LABEL: @lines_of_a_dynamic_length
// CHECK-COUNT-2: weave.fusion
func.func @lines_of_a_dynamic_length(%x: !dynamic, %w: !taps) -> !dynamic {
  %0 = weave.elementwise exp %x : (!dynamic) -> !dynamic
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!dynamic, !taps) -> !dynamic
  return %1 : !dynamic
}

// CHECK-LABEL: @a_view_alone
// CHECK-COUNT-2: weave.fusion
func.func @a_view_alone(%x: !image, %w: !point) -> !image {
  %0 = weave.slice %x {starts = #weave.dims<[0, 15, 0, 0]>, steps = array<i64: 1, -1, 1, 1>} : (!image) -> !image
  %1 = weave.conv %0, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!image, !point) -> !image
  return %1 : !image
}

!rows = !weave.tensor<["n", 64] float32>
!column = !weave.tensor<["n", 1] float32>
!square = !weave.tensor<[64, 64] float32>

// CHECK-LABEL: @a_map_before_a_matmul
// CHECK: weave.fusion
// CHECK: weave.elementwise exp
// CHECK-NEXT: weave.matmul
func.func @a_map_before_a_matmul(%x: !rows, %w: !square) -> !rows {
  %0 = weave.elementwise exp %x : (!rows) -> !rows
  %1 = weave.matmul %0, %w : (!rows, !square) -> !rows
  return %1 : !rows
}

// CHECK-LABEL: @unless_it_must_reach_memory
// CHECK-COUNT-2: weave.fusion
func.func @unless_it_must_reach_memory(%x: !rows, %w: !square) -> !rows {
  %0 = weave.elementwise exp %x : (!rows) -> !rows
  %1 = weave.reorder %0 : (!rows) -> !rows
  %2 = weave.matmul %1, %w : (!rows, !square) -> !rows
  return %2 : !rows
}

// CHECK-LABEL: @a_map_of_the_weights
// CHECK-COUNT-2: weave.fusion
func.func @a_map_of_the_weights(%x: !rows, %w: !square) -> !rows {
  %0 = weave.elementwise exp %w : (!square) -> !square
  %1 = weave.matmul %x, %0 : (!rows, !square) -> !rows
  return %1 : !rows
}

// CHECK-LABEL: @a_reduction
// CHECK-COUNT-2: weave.fusion
func.func @a_reduction(%x: !rows, %w: !square) -> !rows {
  %0 = weave.reduce max %x {axes = array<i64: 1>} : (!rows) -> !column
  %1 = weave.broadcast %0 : (!column) -> !rows
  %2 = weave.elementwise sub %x, %1 : (!rows, !rows) -> !rows
  %3 = weave.matmul %2, %w : (!rows, !square) -> !rows
  return %3 : !rows
}
