// RUN: opweave-opt %s --simplify | FileCheck %s

!scalar = !weave.tensor<[] float32>
!one = !weave.tensor<[1, 1] float32>
!row = !weave.tensor<[1, 4] float32>
!column = !weave.tensor<[4, 1] float32>
!square = !weave.tensor<[4, 4] float32>
!flat = !weave.tensor<[16] float32>
!cube = !weave.tensor<[2, 2, 2] float32>

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: !square, %fill: !scalar) -> !square {
  %0 = weave.reshape %x : (!square) -> !flat
  %1 = weave.reshape %0 : (!flat) -> !square
  %2 = weave.transpose %1 {permutation = array<i64: 1, 0>} : (!square) -> !square
  %3 = weave.transpose %2 {permutation = array<i64: 1, 0>} : (!square) -> !square
  %4 = weave.broadcast %3 : (!square) -> !square
  %5 = weave.slice %4 {starts = #weave.dims<[0, 0]>, steps = array<i64: 1, 1>} : (!square) -> !square
  %6 = weave.pad %5, %fill {before = #weave.dims<[0, 0]>, after = #weave.dims<[0, 0]>} : (!square, !scalar) -> !square
  return %6 : !square
}

// CHECK-LABEL: @same_type_but_no_identity
// CHECK-NEXT: weave.transpose
// CHECK-NEXT: weave.slice
// CHECK-NEXT: weave.pad
func.func @same_type_but_no_identity(%x: !square, %fill: !scalar) -> !square {
  %0 = weave.transpose %x {permutation = array<i64: 1, 0>} : (!square) -> !square
  %1 = weave.slice %0 {starts = #weave.dims<[3, 0]>, steps = array<i64: -1, 1>} : (!square) -> !square
  %2 = weave.pad %1, %fill {before = #weave.dims<[1, 0]>, after = #weave.dims<[-1, 0]>} : (!square, !scalar) -> !square
  return %2 : !square
}

// CHECK-LABEL: @transposes_compose
// CHECK-NEXT: weave.transpose %arg0 {permutation = array<i64: 1, 2, 0>}
// CHECK-NEXT: return
func.func @transposes_compose(%x: !cube) -> !cube {
  %0 = weave.transpose %x {permutation = array<i64: 1, 0, 2>} : (!cube) -> !cube
  %1 = weave.transpose %0 {permutation = array<i64: 0, 2, 1>} : (!cube) -> !cube
  return %1 : !cube
}

// CHECK-LABEL: @broadcasts_move_outward
// CHECK-NEXT: %[[ROW:.*]] = weave.broadcast %arg0 : {{.*}} -> !weave.tensor<[1, 4] float32>
// CHECK-NEXT: %[[SUM:.*]] = weave.elementwise add %[[ROW]], %arg1
// CHECK-NEXT: weave.broadcast %[[SUM]] : {{.*}} -> !weave.tensor<[4, 4] float32>
func.func @broadcasts_move_outward(%a: !one, %b: !row) -> !square {
  %0 = weave.broadcast %a : (!one) -> !column
  %1 = weave.broadcast %0 : (!column) -> !square
  %2 = weave.broadcast %b : (!row) -> !square
  %3 = weave.elementwise add %1, %2 : (!square, !square) -> !square
  return %3 : !square
}

// CHECK-LABEL: @outer_sum_stays
// CHECK: %[[SUM:.*]] = weave.elementwise add
// CHECK-NEXT: return %[[SUM]]
func.func @outer_sum_stays(%a: !column, %b: !row) -> !square {
  %0 = weave.broadcast %a : (!column) -> !square
  %1 = weave.broadcast %b : (!row) -> !square
  %2 = weave.elementwise add %0, %1 : (!square, !square) -> !square
  return %2 : !square
}

// CHECK-LABEL: @sum_of_no_products
// CHECK-NEXT: weave.constant dense<0.000000e+00>
// CHECK-NOT: weave.matmul
func.func @sum_of_no_products(%a: !weave.tensor<[4, 0] float32>, %b: !weave.tensor<[0, 4] float32>) -> !square {
  %0 = weave.matmul %a, %b : (!weave.tensor<[4, 0] float32>, !weave.tensor<[0, 4] float32>) -> !square
  return %0 : !square
}

// CHECK-LABEL: @each_condition_once
// CHECK-NEXT: "first"
// CHECK-NEXT: "other"
func.func @each_condition_once(%x: !weave.tensor<["n"] float32>) {
  weave.require <"n - 1">, "first"
  weave.require <"n - 1">, "again"
  weave.require <"n - 2">, "other"
  return
}

!half = !weave.tensor<[4, 2] float32>
!three = !weave.tensor<[4, 3] float32>

// CHECK-LABEL: @a_split_and_its_concat_cancel
// CHECK-NEXT: return %arg0
func.func @a_split_and_its_concat_cancel(%x: !square) -> !square {
  %0 = weave.slice %x {starts = #weave.dims<[0, 0]>, steps = array<i64: 1, 1>} : (!square) -> !column
  %1 = weave.slice %x {starts = #weave.dims<[0, 1]>, steps = array<i64: 1, 1>} : (!square) -> !three
  %2 = weave.concat %0, %1 {axis = 1} : (!column, !three) -> !square
  return %2 : !square
}

// CHECK-LABEL: @neighbouring_slices_join
// CHECK-NEXT: %[[JOINED:.*]] = weave.slice %arg0 {starts = #weave.dims<[0, 1]>, {{.*}} -> !weave.tensor<[4, 3] float32>
// CHECK-NEXT: weave.concat %arg1, %[[JOINED]]
func.func @neighbouring_slices_join(%x: !square, %y: !column) -> !square {
  %0 = weave.slice %x {starts = #weave.dims<[0, 1]>, steps = array<i64: 1, 1>} : (!square) -> !column
  %1 = weave.slice %x {starts = #weave.dims<[0, 2]>, steps = array<i64: 1, 1>} : (!square) -> !half
  %2 = weave.concat %y, %0, %1 {axis = 1} : (!column, !column, !half) -> !square
  return %2 : !square
}

// CHECK-LABEL: @swapped_strided_and_foreign_slices_do_not
// CHECK-COUNT-3: weave.concat
func.func @swapped_strided_and_foreign_slices_do_not(%x: !square, %y: !square) -> (!square, !square, !square) {
  %left = weave.slice %x {starts = #weave.dims<[0, 0]>, steps = array<i64: 1, 1>} : (!square) -> !half
  %right = weave.slice %x {starts = #weave.dims<[0, 2]>, steps = array<i64: 1, 1>} : (!square) -> !half
  %even = weave.slice %x {starts = #weave.dims<[0, 0]>, steps = array<i64: 1, 2>} : (!square) -> !half
  %odd = weave.slice %x {starts = #weave.dims<[0, 1]>, steps = array<i64: 1, 2>} : (!square) -> !half
  %other = weave.slice %y {starts = #weave.dims<[0, 2]>, steps = array<i64: 1, 1>} : (!square) -> !half
  %0 = weave.concat %right, %left {axis = 1} : (!half, !half) -> !square
  %1 = weave.concat %even, %odd {axis = 1} : (!half, !half) -> !square
  %2 = weave.concat %left, %other {axis = 1} : (!half, !half) -> !square
  return %0, %1, %2 : !square, !square, !square
}

// CHECK-LABEL: @a_transpose_moves_before_a_broadcast
// CHECK-NEXT: %[[SMALL:.*]] = weave.transpose %arg0 {{.*}} -> !weave.tensor<[4, 1] float32>
// CHECK-NEXT: weave.broadcast %[[SMALL]]
// CHECK-NEXT: return
func.func @a_transpose_moves_before_a_broadcast(%x: !row) -> !square {
  %0 = weave.broadcast %x : (!row) -> !square
  %1 = weave.transpose %0 {permutation = array<i64: 1, 0>} : (!square) -> !square
  return %1 : !square
}

!stacked = !weave.tensor<[2, 2, 4] float32>

// CHECK-LABEL: @so_does_a_reshape
// CHECK-NEXT: %[[SMALL:.*]] = weave.reshape %arg0 {{.*}} -> !weave.tensor<[1, 1, 4] float32>
// CHECK-NEXT: weave.broadcast %[[SMALL]]
// CHECK-NEXT: return
func.func @so_does_a_reshape(%x: !row) -> !stacked {
  %0 = weave.broadcast %x : (!row) -> !square
  %1 = weave.reshape %0 : (!square) -> !stacked
  return %1 : !stacked
}

// CHECK-LABEL: @unless_it_mixes_a_repeated_axis_with_another
// CHECK-NEXT: weave.broadcast
// CHECK-NEXT: weave.reshape
func.func @unless_it_mixes_a_repeated_axis_with_another(%x: !row) -> !flat {
  %0 = weave.broadcast %x : (!row) -> !square
  %1 = weave.reshape %0 : (!square) -> !flat
  return %1 : !flat
}

// CHECK-LABEL: @the_largest_of_all_needs_no_view
// CHECK: weave.reduce max %arg0
// CHECK: weave.reduce add %{{[0-9]+}}
func.func @the_largest_of_all_needs_no_view(%x: !weave.tensor<[2, 3] float32>) -> (!weave.tensor<[1] float32>, !weave.tensor<[1] float32>) {
  %0 = weave.reshape %x : (!weave.tensor<[2, 3] float32>) -> !weave.tensor<[6] float32>
  %1 = weave.reduce max %0 {axes = array<i64: 0>} : (!weave.tensor<[6] float32>) -> !weave.tensor<[1] float32>
  %2 = weave.reduce add %0 {axes = array<i64: 0>} : (!weave.tensor<[6] float32>) -> !weave.tensor<[1] float32>
  return %1, %2 : !weave.tensor<[1] float32>, !weave.tensor<[1] float32>
}
