// RUN: opweave-opt %s --fuse --fuse-depthwise=cpu=haswell | FileCheck %s --implicit-check-not=weave.fusion

!narrow = !weave.tensor<[1, 16, 28, 28] float32>
!wide = !weave.tensor<[1, 96, 28, 28] float32>
!point = !weave.tensor<[1, 96, 16, 1, 1] float32>
!depthwise = !weave.tensor<[96, 1, 1, 3, 3] float32>

// CHECK-LABEL: @an_expansion_never_reaches_memory
// CHECK: weave.fusion
// CHECK: weave.conv
// CHECK-NEXT: weave.elementwise tanh
// CHECK-NEXT: weave.conv
// CHECK-NEXT: weave.elementwise abs
func.func @an_expansion_never_reaches_memory(%x: !narrow, %w: !point, %d: !depthwise) -> !wide {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!narrow, !point) -> !wide
  %1 = weave.elementwise tanh %0 : (!wide) -> !wide
  %2 = weave.conv %1, %d {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!wide, !depthwise) -> !wide
  %3 = weave.elementwise abs %2 : (!wide) -> !wide
  return %3 : !wide
}

// CHECK-LABEL: @it_is_a_residual_too
// CHECK-COUNT-2: weave.fusion
func.func @it_is_a_residual_too(%x: !narrow, %w: !point, %d: !depthwise) -> !wide {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!narrow, !point) -> !wide
  %1 = weave.conv %0, %d {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!wide, !depthwise) -> !wide
  %2 = weave.elementwise add %1, %0 : (!wide, !wide) -> !wide
  return %2 : !wide
}

// CHECK-LABEL: @it_is_an_output_too
// CHECK-COUNT-2: weave.fusion
func.func @it_is_an_output_too(%x: !narrow, %w: !point, %d: !depthwise) -> (!wide, !wide) {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!narrow, !point) -> !wide
  %1 = weave.conv %0, %d {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!wide, !depthwise) -> !wide
  return %0, %1 : !wide, !wide
}

!taps = !weave.tensor<[1, 96, 16, 3, 3] float32>

// CHECK-LABEL: @the_first_has_taps
// CHECK: weave.fusion{{.*}} "Computing it inside the contraction that reads it would not pay."
// CHECK: weave.fusion
func.func @the_first_has_taps(%x: !narrow, %w: !taps, %d: !depthwise) -> !wide {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!narrow, !taps) -> !wide
  %1 = weave.conv %0, %d {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!wide, !depthwise) -> !wide
  return %1 : !wide
}

!grouped = !weave.tensor<[2, 48, 8, 1, 1] float32>

// CHECK-LABEL: @the_first_has_groups
// CHECK-COUNT-2: weave.fusion
func.func @the_first_has_groups(%x: !narrow, %w: !grouped, %d: !depthwise) -> !wide {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!narrow, !grouped) -> !wide
  %1 = weave.conv %0, %d {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!wide, !depthwise) -> !wide
  return %1 : !wide
}

!dense = !weave.tensor<[1, 96, 96, 3, 3] float32>

// CHECK-LABEL: @the_second_is_dense
// CHECK-COUNT-2: weave.fusion
func.func @the_second_is_dense(%x: !narrow, %w: !point, %d: !dense) -> !wide {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!narrow, !point) -> !wide
  %1 = weave.conv %0, %d {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!wide, !dense) -> !wide
  return %1 : !wide
}

!longNarrow = !weave.tensor<[1, 16, 4, 100000] float32>
!longWide = !weave.tensor<[1, 96, 4, 100000] float32>

// CHECK-LABEL: @no_band_fits_in_the_cache
// CHECK-COUNT-2: weave.fusion
func.func @no_band_fits_in_the_cache(%x: !longNarrow, %w: !point, %d: !depthwise) -> !longWide {
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!longNarrow, !point) -> !longWide
  %1 = weave.conv %0, %d {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, before = #weave.dims<[1, 1]>, after = #weave.dims<[1, 1]>} : (!longWide, !depthwise) -> !longWide
  return %1 : !longWide
}
