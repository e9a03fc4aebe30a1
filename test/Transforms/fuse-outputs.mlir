// RUN: opweave-opt %s --fuse --fuse-outputs | FileCheck %s --implicit-check-not=weave.fusion

!square = !weave.tensor<[8, 8] float32>
!column = !weave.tensor<[8, 1] float32>
!flags = !weave.tensor<[8, 8] bool>

// CHECK-LABEL: @an_epilogue_stores_each_step_that_is_needed
// CHECK: %[[ALL:.*]]:3 = weave.fusion
// CHECK: %[[PRODUCT:.*]] = weave.matmul
// CHECK-NEXT: %[[ACTIVE:.*]] = weave.elementwise tanh %[[PRODUCT]]
// CHECK-NEXT: %[[FLAGS:.*]] = weave.elementwise less %[[ACTIVE]], %[[PRODUCT]]
// CHECK-NEXT: weave.yield %[[FLAGS]], %[[ACTIVE]], %[[PRODUCT]]
// CHECK: return %[[ALL]]#2, %[[ALL]]#1, %[[ALL]]#0
func.func @an_epilogue_stores_each_step_that_is_needed(%x: !square, %w: !square) -> (!square, !square, !flags) {
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.elementwise tanh %0 : (!square) -> !square
  %2 = weave.elementwise less %1, %0 : (!square, !square) -> !flags
  return %0, %1, %2 : !square, !square, !flags
}

// CHECK-LABEL: @a_map_moves_up_past_another_reader
// CHECK: %[[BOTH:.*]]:2 = weave.fusion
// CHECK: weave.elementwise tanh
// CHECK: weave.fusion(%[[BOTH]]#1)
// CHECK: weave.reduce
func.func @a_map_moves_up_past_another_reader(%x: !square, %w: !square) -> (!column, !square) {
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.reduce add %0 {axes = array<i64: 1>} : (!square) -> !column
  %2 = weave.elementwise tanh %0 : (!square) -> !square
  return %1, %2 : !column, !square
}

// CHECK-LABEL: @but_not_if_it_needs_that_reader
// CHECK-COUNT-3: weave.fusion
func.func @but_not_if_it_needs_that_reader(%x: !square, %w: !square) -> (!column, !square) {
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.reduce add %0 {axes = array<i64: 1>} : (!square) -> !column
  %2 = weave.broadcast %1 : (!column) -> !square
  %3 = weave.elementwise div %0, %2 : (!square, !square) -> !square
  return %1, %3 : !column, !square
}

// CHECK-LABEL: @a_map_that_reads_in_another_order
// CHECK-COUNT-2: weave.fusion
func.func @a_map_that_reads_in_another_order(%x: !square, %w: !square) -> (!square, !square) {
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.transpose %0 {permutation = array<i64: 1, 0>} : (!square) -> !square
  %2 = weave.elementwise add %0, %1 : (!square, !square) -> !square
  return %0, %2 : !square, !square
}

// CHECK-LABEL: @a_map_that_enlarges
// CHECK-COUNT-2: weave.fusion
func.func @a_map_that_enlarges(%x: !square, %w: !column) -> (!column, !square) {
  %0 = weave.matmul %x, %w : (!square, !column) -> !column
  %1 = weave.broadcast %0 : (!column) -> !square
  %2 = weave.elementwise add %x, %1 : (!square, !square) -> !square
  return %0, %2 : !column, !square
}

// CHECK-LABEL: @no_contraction
// CHECK-COUNT-2: weave.fusion
func.func @no_contraction(%x: !square) -> (!square, !square) {
  %0 = weave.elementwise exp %x : (!square) -> !square
  %1 = weave.elementwise tanh %0 : (!square) -> !square
  return %0, %1 : !square, !square
}
