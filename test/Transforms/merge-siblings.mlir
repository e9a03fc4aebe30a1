// RUN: opweave-opt %s --merge-siblings --fold-constants | FileCheck %s --implicit-check-not=weave.matmul --implicit-check-not=weave.conv

!x = !weave.tensor<[3, 2] float32>
!square = !weave.tensor<[2, 2] float32>
!column = !weave.tensor<[2, 1] float32>
!narrow = !weave.tensor<[3, 1] float32>
!row = !weave.tensor<[1, 2] float32>
!one = !weave.tensor<[1, 1] float32>

// CHECK-LABEL: @a_missing_bias_or_scale_is_neutral
// CHECK: weave.matmul %arg0, {{.*}} -> !weave.tensor<[3, 3] float32>
// CHECK: weave.constant dense<{{\[\[}}3.000000e+00, 3.000000e+00, -0.000000e+00]]>
// CHECK: weave.elementwise add
// CHECK: weave.constant dense<{{\[\[}}1.000000e+00, 1.000000e+00, 4.000000e+00]]>
// CHECK: weave.elementwise mul
// CHECK: %[[ALL:.*]] = weave.elementwise tanh
// CHECK: %[[FIRST:.*]] = weave.slice %[[ALL]] {starts = #weave.dims<[0, 0]>
// CHECK: %[[SECOND:.*]] = weave.slice %[[ALL]] {starts = #weave.dims<[0, 2]>
// CHECK: weave.matmul %[[FIRST]]
// CHECK: weave.matmul %[[SECOND]]
func.func @a_missing_bias_or_scale_is_neutral(%x: !x, %u: !square, %v: !one) -> (!x, !narrow) {
  %w1 = weave.constant dense<1.0> : tensor<2x2xf32> -> !square
  %b = weave.constant dense<3.0> : tensor<1x2xf32> -> !row
  %0 = weave.matmul %x, %w1 : (!x, !square) -> !x
  %1 = weave.broadcast %b : (!row) -> !x
  %2 = weave.elementwise add %0, %1 : (!x, !x) -> !x
  %3 = weave.elementwise tanh %2 : (!x) -> !x
  %w2 = weave.constant dense<2.0> : tensor<2x1xf32> -> !column
  %s = weave.constant dense<4.0> : tensor<1x1xf32> -> !one
  %4 = weave.matmul %x, %w2 : (!x, !column) -> !narrow
  %5 = weave.broadcast %s : (!one) -> !narrow
  %6 = weave.elementwise mul %4, %5 : (!narrow, !narrow) -> !narrow
  %7 = weave.elementwise tanh %6 : (!narrow) -> !narrow
  %8 = weave.matmul %3, %u : (!x, !square) -> !x
  %9 = weave.matmul %7, %v : (!narrow, !one) -> !narrow
  return %8, %9 : !x, !narrow
}

// CHECK-LABEL: @epilogues_differ
// CHECK-COUNT-4: weave.matmul
func.func @epilogues_differ(%x: !x, %u: !square) -> (!x, !x) {
  %w1 = weave.constant dense<1.0> : tensor<2x2xf32> -> !square
  %w2 = weave.constant dense<2.0> : tensor<2x2xf32> -> !square
  %0 = weave.matmul %x, %w1 : (!x, !square) -> !x
  %1 = weave.matmul %x, %w2 : (!x, !square) -> !x
  %2 = weave.elementwise tanh %0 : (!x) -> !x
  %3 = weave.elementwise exp %1 : (!x) -> !x
  %4 = weave.matmul %2, %u : (!x, !square) -> !x
  %5 = weave.matmul %3, %u : (!x, !square) -> !x
  return %4, %5 : !x, !x
}

// CHECK-LABEL: @a_constant_for_each_row_is_no_bias
// CHECK-COUNT-4: weave.matmul
func.func @a_constant_for_each_row_is_no_bias(%x: !x, %u: !square) -> (!x, !x) {
  %w1 = weave.constant dense<1.0> : tensor<2x2xf32> -> !square
  %w2 = weave.constant dense<2.0> : tensor<2x2xf32> -> !square
  %c = weave.constant dense<3.0> : tensor<3x1xf32> -> !narrow
  %0 = weave.matmul %x, %w1 : (!x, !square) -> !x
  %1 = weave.matmul %x, %w2 : (!x, !square) -> !x
  %2 = weave.broadcast %c : (!narrow) -> !x
  %3 = weave.elementwise add %0, %2 : (!x, !x) -> !x
  %4 = weave.matmul %3, %u : (!x, !square) -> !x
  %5 = weave.matmul %1, %u : (!x, !square) -> !x
  return %4, %5 : !x, !x
}

// CHECK-LABEL: @outputs_need_tensors_of_their_own
// CHECK-COUNT-2: weave.matmul
func.func @outputs_need_tensors_of_their_own(%x: !x) -> (!x, !x) {
  %w1 = weave.constant dense<1.0> : tensor<2x2xf32> -> !square
  %w2 = weave.constant dense<2.0> : tensor<2x2xf32> -> !square
  %0 = weave.matmul %x, %w1 : (!x, !square) -> !x
  %1 = weave.matmul %x, %w2 : (!x, !square) -> !x
  return %0, %1 : !x, !x
}

!flat = !weave.tensor<[6] float32>

// CHECK-LABEL: @so_do_views_that_are_outputs
// CHECK-COUNT-2: weave.matmul
func.func @so_do_views_that_are_outputs(%x: !x) -> (!flat, !flat) {
  %w1 = weave.constant dense<1.0> : tensor<2x2xf32> -> !square
  %w2 = weave.constant dense<2.0> : tensor<2x2xf32> -> !square
  %0 = weave.matmul %x, %w1 : (!x, !square) -> !x
  %1 = weave.matmul %x, %w2 : (!x, !square) -> !x
  %2 = weave.reshape %0 : (!x) -> !flat
  %3 = weave.reshape %1 : (!x) -> !flat
  return %2, %3 : !flat, !flat
}

// CHECK-LABEL: @shared_weights_are_not_copied
// CHECK-COUNT-4: weave.matmul
func.func @shared_weights_are_not_copied(%x: !x) -> (!x, !x) {
  %w1 = weave.constant dense<1.0> : tensor<2x2xf32> -> !square
  %w2 = weave.constant dense<2.0> : tensor<2x2xf32> -> !square
  %0 = weave.matmul %x, %w1 : (!x, !square) -> !x
  %1 = weave.matmul %x, %w2 : (!x, !square) -> !x
  %2 = weave.matmul %0, %w1 : (!x, !square) -> !x
  %3 = weave.matmul %1, %w1 : (!x, !square) -> !x
  return %2, %3 : !x, !x
}

// CHECK-LABEL: @weights_from_outside
// CHECK-COUNT-4: weave.matmul
func.func @weights_from_outside(%x: !x, %w1: !square, %w2: !square, %u: !square) -> (!x, !x) {
  %0 = weave.matmul %x, %w1 : (!x, !square) -> !x
  %1 = weave.matmul %x, %w2 : (!x, !square) -> !x
  %2 = weave.matmul %0, %u : (!x, !square) -> !x
  %3 = weave.matmul %1, %u : (!x, !square) -> !x
  return %2, %3 : !x, !x
}

!signal = !weave.tensor<[1, 4, 8] float32>
!point = !weave.tensor<[1, 4, 4, 1] float32>
!taps = !weave.tensor<[1, 4, 4, 3] float32>
!grouped = !weave.tensor<[2, 2, 2, 1] float32>

// CHECK-LABEL: @convolutions
// CHECK: weave.conv %arg0, {{.*}} -> !weave.tensor<[1, 8, 8] float32>
// CHECK-COUNT-2: weave.conv
func.func @convolutions(%x: !signal, %u: !point) -> (!signal, !signal) {
  %w1 = weave.constant dense<1.0> : tensor<1x4x4x3xf32> -> !taps
  %w2 = weave.constant dense<2.0> : tensor<1x4x4x3xf32> -> !taps
  %0 = weave.conv %x, %w1 {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[1]>, after = #weave.dims<[1]>} : (!signal, !taps) -> !signal
  %1 = weave.conv %x, %w2 {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[1]>, after = #weave.dims<[1]>} : (!signal, !taps) -> !signal
  %2 = weave.conv %0, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !point) -> !signal
  %3 = weave.conv %1, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !point) -> !signal
  return %2, %3 : !signal, !signal
}

// CHECK-LABEL: @windows_differ
// CHECK-COUNT-4: weave.conv
func.func @windows_differ(%x: !signal, %u: !point) -> (!signal, !signal) {
  %w1 = weave.constant dense<1.0> : tensor<1x4x4x3xf32> -> !taps
  %w2 = weave.constant dense<2.0> : tensor<1x4x4x3xf32> -> !taps
  %0 = weave.conv %x, %w1 {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[1]>, after = #weave.dims<[1]>} : (!signal, !taps) -> !signal
  %1 = weave.conv %x, %w2 {strides = array<i64: 1>, dilations = array<i64: 2>, before = #weave.dims<[2]>, after = #weave.dims<[2]>} : (!signal, !taps) -> !signal
  %2 = weave.conv %0, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !point) -> !signal
  %3 = weave.conv %1, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !point) -> !signal
  return %2, %3 : !signal, !signal
}

// CHECK-LABEL: @groups_would_interleave
// CHECK-COUNT-4: weave.conv
func.func @groups_would_interleave(%x: !signal, %u: !point) -> (!signal, !signal) {
  %w1 = weave.constant dense<1.0> : tensor<2x2x2x1xf32> -> !grouped
  %w2 = weave.constant dense<2.0> : tensor<2x2x2x1xf32> -> !grouped
  %0 = weave.conv %x, %w1 {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !grouped) -> !signal
  %1 = weave.conv %x, %w2 {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !grouped) -> !signal
  %2 = weave.conv %0, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !point) -> !signal
  %3 = weave.conv %1, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !point) -> !signal
  return %2, %3 : !signal, !signal
}
