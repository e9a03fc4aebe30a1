// The implicit check makes each test list all of its kernels.
// RUN: opweave-opt %s --fuse | FileCheck %s --implicit-check-not=weave.fusion

!square = !weave.tensor<[8, 8] float32>
!row = !weave.tensor<[1, 8] float32>
!column = !weave.tensor<[8, 1] float32>

// CHECK-LABEL: @matmul_takes_a_view_and_an_epilogue
// CHECK: weave.fusion
// CHECK: weave.transpose
// CHECK: weave.matmul
// CHECK: weave.elementwise add
// CHECK: weave.elementwise tanh
func.func @matmul_takes_a_view_and_an_epilogue(%x: !square, %w: !square) -> !square {
  %0 = weave.transpose %x {permutation = array<i64: 1, 0>} : (!square) -> !square
  %1 = weave.matmul %0, %w : (!square, !square) -> !square
  %2 = weave.elementwise add %1, %x : (!square, !square) -> !square
  %3 = weave.elementwise tanh %2 : (!square) -> !square
  return %3 : !square
}

// CHECK-LABEL: @matmul_takes_no_arithmetic_before_it
// CHECK: weave.fusion
// CHECK: weave.elementwise exp
// CHECK: weave.fusion
// CHECK: weave.matmul
func.func @matmul_takes_no_arithmetic_before_it(%x: !square, %w: !square) -> !square {
  %0 = weave.elementwise exp %x : (!square) -> !square
  %1 = weave.matmul %0, %w : (!square, !square) -> !square
  return %1 : !square
}

// CHECK-LABEL: @one_contraction_a_kernel
// CHECK: weave.fusion
// CHECK: weave.matmul
// CHECK: weave.fusion
// CHECK: weave.matmul
// CHECK: weave.elementwise add
func.func @one_contraction_a_kernel(%x: !square, %w: !square) -> !square {
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.matmul %w, %x : (!square, !square) -> !square
  %2 = weave.elementwise add %0, %1 : (!square, !square) -> !square
  return %2 : !square
}

// CHECK-LABEL: @reductions_over_the_same_rows_share
// CHECK: weave.fusion
// CHECK: weave.reduce max
// CHECK: weave.reduce add
// CHECK: weave.elementwise div
func.func @reductions_over_the_same_rows_share(%x: !square) -> !square {
  %0 = weave.reduce max %x {axes = array<i64: 1>} : (!square) -> !column
  %1 = weave.broadcast %0 : (!column) -> !square
  %2 = weave.elementwise sub %x, %1 : (!square, !square) -> !square
  %3 = weave.reduce add %2 {axes = array<i64: 1>} : (!square) -> !column
  %4 = weave.broadcast %3 : (!column) -> !square
  %5 = weave.elementwise div %2, %4 : (!square, !square) -> !square
  return %5 : !square
}

// CHECK-LABEL: @rows_and_columns_do_not
// CHECK: weave.fusion
// CHECK: weave.reduce max
// CHECK: weave.fusion
// CHECK: weave.reduce add
func.func @rows_and_columns_do_not(%x: !square) -> !square {
  %0 = weave.reduce max %x {axes = array<i64: 1>} : (!square) -> !column
  %1 = weave.broadcast %0 : (!column) -> !square
  %2 = weave.reduce add %x {axes = array<i64: 0>} : (!square) -> !row
  %3 = weave.broadcast %2 : (!row) -> !square
  %4 = weave.elementwise div %1, %3 : (!square, !square) -> !square
  return %4 : !square
}

// CHECK-LABEL: @work_under_a_broadcast_is_not_repeated
// CHECK: weave.fusion
// CHECK: weave.elementwise exp
// CHECK: weave.fusion
// CHECK: weave.broadcast
func.func @work_under_a_broadcast_is_not_repeated(%x: !square, %y: !row) -> !square {
  %0 = weave.elementwise exp %y : (!row) -> !row
  %1 = weave.broadcast %0 : (!row) -> !square
  %2 = weave.elementwise add %x, %1 : (!square, !square) -> !square
  return %2 : !square
}

// CHECK-LABEL: @views_are_copied_and_work_is_not
// CHECK: %[[EXP:.*]] = weave.fusion(%arg0)
// CHECK: weave.elementwise exp
// CHECK: weave.fusion(%[[EXP]])
// CHECK: weave.transpose
// CHECK: weave.fusion(%[[EXP]])
// CHECK: weave.transpose
func.func @views_are_copied_and_work_is_not(%x: !square) -> (!square, !square) {
  %0 = weave.elementwise exp %x : (!square) -> !square
  %1 = weave.transpose %0 {permutation = array<i64: 1, 0>} : (!square) -> !square
  %2 = weave.elementwise neg %1 : (!square) -> !square
  %3 = weave.elementwise abs %1 : (!square) -> !square
  return %2, %3 : !square, !square
}

// CHECK-LABEL: @each_output_has_its_own_kernel
// CHECK: %[[FIRST:.*]] = weave.fusion(%arg0)
// CHECK: %[[SECOND:.*]] = weave.fusion(%arg0)
// CHECK: return %[[FIRST]], %[[SECOND]]
func.func @each_output_has_its_own_kernel(%x: !square) -> (!square, !square) {
  return %x, %x : !square, !square
}

!lines = !weave.tensor<[2, 8, 1] int32>
!order = !weave.tensor<[2, 8, 1] int64>

// CHECK-LABEL: @a_scan_takes_work_before_it_and_none_after
// CHECK: weave.fusion
// CHECK: weave.elementwise abs
// CHECK: weave.scan
// CHECK: weave.fusion
// CHECK: weave.elementwise neg
func.func @a_scan_takes_work_before_it_and_none_after(%x: !lines) -> !lines {
  %0 = weave.elementwise abs %x : (!lines) -> !lines
  %1 = weave.scan add %0 : (!lines) -> !lines
  %2 = weave.elementwise neg %1 : (!lines) -> !lines
  return %2 : !lines
}

// CHECK-LABEL: @a_sort_would_repeat_work_before_it
// CHECK: weave.fusion
// CHECK: weave.elementwise abs
// CHECK: weave.fusion
// CHECK: weave.sort
func.func @a_sort_would_repeat_work_before_it(%x: !lines) -> !order {
  %0 = weave.elementwise abs %x : (!lines) -> !lines
  %1 = weave.sort %0 : (!lines) -> !order
  return %1 : !order
}

// CHECK-LABEL: @a_reorder_ends_its_kernel
// CHECK: weave.fusion
// CHECK: weave.elementwise exp
// CHECK: weave.fusion
// CHECK: weave.elementwise neg
func.func @a_reorder_ends_its_kernel(%x: !square) -> !square {
  %0 = weave.elementwise exp %x : (!square) -> !square
  %1 = weave.reorder %0 : (!square) -> !square
  %2 = weave.elementwise neg %1 : (!square) -> !square
  return %2 : !square
}

!grid = !weave.tensor<[8, 8, 1] int64>
!cube = !weave.tensor<[8, 8, 8] int64>

// CHECK-LABEL: @integers_of_broadcasts_are_repeated_rather_than_stored
// CHECK: weave.fusion
// CHECK: weave.elementwise add
// CHECK: weave.elementwise mul
func.func @integers_of_broadcasts_are_repeated_rather_than_stored(%x: !cube, %rows: !weave.tensor<[8, 1, 1] int64>, %columns: !weave.tensor<[1, 8, 1] int64>) -> !cube {
  %0 = weave.broadcast %rows : (!weave.tensor<[8, 1, 1] int64>) -> !grid
  %1 = weave.broadcast %columns : (!weave.tensor<[1, 8, 1] int64>) -> !grid
  %2 = weave.elementwise add %0, %1 : (!grid, !grid) -> !grid
  %3 = weave.broadcast %2 : (!grid) -> !cube
  %4 = weave.elementwise mul %x, %3 : (!cube, !cube) -> !cube
  return %4 : !cube
}

// CHECK-LABEL: @constant_positions_stay_in_memory
// CHECK: %[[AT:.*]] = weave.constant
// CHECK: weave.fusion(%arg0, %[[AT]])
func.func @constant_positions_stay_in_memory(%x: !square) -> !row {
  %at = weave.constant dense<3> : tensor<1xsi64> -> !weave.tensor<[1] int64>
  %0 = weave.gather %x, %at {axis = 0} : (!square, !weave.tensor<[1] int64>) -> !row
  return %0 : !row
}

!signal = !weave.tensor<[1, 4, 8] float32>
!wide = !weave.tensor<[1, 8, 8] float32>
!turned = !weave.tensor<[1, 8, 4] float32>
!filter = !weave.tensor<[1, 4, 4, 1] float32>

// CHECK-LABEL: @a_convolution_reads_a_run_of_channels_in_place
// CHECK: weave.fusion(%arg0, %arg1)
// CHECK: weave.slice
// CHECK-NEXT: weave.conv
func.func @a_convolution_reads_a_run_of_channels_in_place(%x: !wide, %w: !filter) -> !signal {
  %0 = weave.slice %x {starts = #weave.dims<[0, 3, 0]>, steps = array<i64: 1, 1, 1>} : (!wide) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

// CHECK-LABEL: @and_a_transpose
// CHECK: weave.fusion(%arg0, %arg1)
// CHECK: weave.transpose
// CHECK-NEXT: weave.conv
func.func @and_a_transpose(%x: !turned, %w: !filter) -> !signal {
  %0 = weave.transpose %x {permutation = array<i64: 0, 2, 1>} : (!turned) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

// CHECK-LABEL: @but_not_reversed_channels
// CHECK: weave.fusion(%arg0) {weave.boundary = "A contraction reads it many times."}
// CHECK: weave.slice
// CHECK: weave.fusion
// CHECK: weave.conv
func.func @but_not_reversed_channels(%x: !signal, %w: !filter) -> !signal {
  %0 = weave.slice %x {starts = #weave.dims<[0, 3, 0]>, steps = array<i64: 1, -1, 1>} : (!signal) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

// CHECK-LABEL: @nor_a_reshape_across_channels
// CHECK: weave.fusion(%arg0)
// CHECK: weave.reshape
// CHECK: weave.fusion
// CHECK: weave.conv
func.func @nor_a_reshape_across_channels(%x: !turned, %w: !filter) -> !signal {
  %0 = weave.reshape %x : (!turned) -> !signal
  %1 = weave.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!signal, !filter) -> !signal
  return %1 : !signal
}

// CHECK-LABEL: @each_kernel_says_why_it_ends
// CHECK: weave.fusion{{.*}} "Its reader's kernel already has a contraction, scan or sort."
// CHECK: weave.fusion{{.*}} "A reduction follows, which needs whole rows and not tiles."
// CHECK: weave.fusion{{.*}} "It is a reduction over other rows than its reader's."
// CHECK: weave.fusion{{.*}} "Several kernels read it."
// CHECK: weave.fusion{{.*}} "It is kept in memory, for a concat or to be read out of order."
// CHECK: weave.fusion{{.*}} "It is read in another order than its contraction makes it."
// CHECK: weave.fusion{{.*}} "It is an output of the model."
func.func @each_kernel_says_why_it_ends(%x: !square, %w: !square) -> !square {
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.matmul %w, %x : (!square, !square) -> !square
  %2 = weave.elementwise add %0, %1 : (!square, !square) -> !square
  %3 = weave.reduce max %2 {axes = array<i64: 1>} : (!square) -> !column
  %4 = weave.broadcast %3 : (!column) -> !square
  %5 = weave.reduce add %4 {axes = array<i64: 0>} : (!square) -> !row
  %6 = weave.broadcast %5 : (!row) -> !square
  %7 = weave.elementwise mul %6, %x : (!square, !square) -> !square
  %8 = weave.reorder %7 : (!square) -> !square
  %9 = weave.matmul %8, %w : (!square, !square) -> !square
  %10 = weave.transpose %9 {permutation = array<i64: 1, 0>} : (!square) -> !square
  %11 = weave.elementwise add %10, %7 : (!square, !square) -> !square
  return %11 : !square
}

!table = !weave.tensor<[100, 32] float32>
!positions = !weave.tensor<[1, 8] int64>
!rows = !weave.tensor<[1, 8, 32] float32>
!batch = !weave.tensor<[4, 8, 32] float32>

// CHECK-LABEL: @stored_rows_are_looked_up_again_rather_than_copied
// CHECK: weave.fusion
// CHECK: weave.gather
// CHECK-NEXT: weave.broadcast
func.func @stored_rows_are_looked_up_again_rather_than_copied(%x: !batch, %table: !table, %at: !positions) -> !batch {
  %0 = weave.gather %table, %at {axis = 0} : (!table, !positions) -> !rows
  %1 = weave.broadcast %0 : (!rows) -> !batch
  %2 = weave.elementwise add %x, %1 : (!batch, !batch) -> !batch
  return %2 : !batch
}

// CHECK-LABEL: @computed_rows_are_not
// CHECK: weave.fusion{{.*}} "Its reader would compute each element several times."
// CHECK: weave.elementwise exp
// CHECK-NEXT: weave.gather
// CHECK: weave.fusion
func.func @computed_rows_are_not(%x: !batch, %table: !table, %at: !positions) -> !batch {
  %0 = weave.elementwise exp %table : (!table) -> !table
  %1 = weave.gather %0, %at {axis = 0} : (!table, !positions) -> !rows
  %2 = weave.broadcast %1 : (!rows) -> !batch
  %3 = weave.elementwise add %x, %2 : (!batch, !batch) -> !batch
  return %3 : !batch
}

!list = !weave.tensor<[100] float32>

// CHECK-LABEL: @nor_are_single_elements
// CHECK: weave.fusion
// CHECK: weave.gather
// CHECK: weave.fusion
func.func @nor_are_single_elements(%x: !square, %table: !list, %at: !positions) -> !square {
  %0 = weave.gather %table, %at {axis = 0} : (!list, !positions) -> !row
  %1 = weave.broadcast %0 : (!row) -> !square
  %2 = weave.elementwise add %x, %1 : (!square, !square) -> !square
  return %2 : !square
}
