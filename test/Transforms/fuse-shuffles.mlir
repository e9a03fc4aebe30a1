// RUN: opweave-opt %s --fuse --fuse-shuffles | FileCheck %s --implicit-check-not=weave.fusion

!half = !weave.tensor<[1, 4, 6] float32>
!whole = !weave.tensor<[1, 8, 6] float32>
!filter = !weave.tensor<[1, 4, 4, 1] float32>
!halves = !weave.tensor<[1, 2, 4, 6] float32>
!pairs = !weave.tensor<[1, 4, 2, 6] float32>

// The reader keeps the last reshape from being the model's output, which has a kernel of its own.
!reader = !weave.tensor<[1, 4, 8, 1] float32>

// CHECK-LABEL: @a_convolution_stores_both_halves_in_turn
// CHECK: weave.fusion
// CHECK: weave.conv
// CHECK-NEXT: weave.concat
// CHECK: weave.transpose
// CHECK: weave.fusion
// CHECK: weave.conv
func.func @a_convolution_stores_both_halves_in_turn(%x: !half, %y: !half, %w: !filter, %u: !reader) -> !half {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!half, !filter) -> !half
  %1 = weave.concat %y, %0 {axis = 1} : (!half, !half) -> !whole
  %2 = weave.reshape %1 : (!whole) -> !halves
  %3 = weave.transpose %2 {permutation = array<i64: 0, 2, 1, 3>} : (!halves) -> !pairs
  %4 = weave.reshape %3 : (!pairs) -> !whole
  %5 = weave.conv %4, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!whole, !reader) -> !half
  return %5 : !half
}

// CHECK-LABEL: @also_if_the_result_must_reach_memory
// CHECK: weave.fusion
// CHECK: weave.conv
// CHECK: weave.reorder
// CHECK: weave.fusion
func.func @also_if_the_result_must_reach_memory(%x: !half, %y: !half, %w: !filter) -> !whole {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!half, !filter) -> !half
  %1 = weave.concat %y, %0 {axis = 1} : (!half, !half) -> !whole
  %2 = weave.reshape %1 : (!whole) -> !halves
  %3 = weave.transpose %2 {permutation = array<i64: 0, 2, 1, 3>} : (!halves) -> !pairs
  %4 = weave.reshape %3 : (!pairs) -> !whole
  %5 = weave.reorder %4 : (!whole) -> !whole
  %6 = weave.elementwise neg %5 : (!whole) -> !whole
  return %6 : !whole
}

// CHECK-LABEL: @four_groups_do_not_alternate
// CHECK-COUNT-3: weave.fusion
func.func @four_groups_do_not_alternate(%x: !half, %y: !half, %w: !filter, %u: !reader) -> !half {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!half, !filter) -> !half
  %1 = weave.concat %y, %0 {axis = 1} : (!half, !half) -> !whole
  %2 = weave.reshape %1 : (!whole) -> !pairs
  %3 = weave.transpose %2 {permutation = array<i64: 0, 2, 1, 3>} : (!pairs) -> !halves
  %4 = weave.reshape %3 : (!halves) -> !whole
  %5 = weave.conv %4, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!whole, !reader) -> !half
  return %5 : !half
}

// CHECK-LABEL: @a_half_is_needed_elsewhere
// CHECK-COUNT-3: weave.fusion
func.func @a_half_is_needed_elsewhere(%x: !half, %y: !half, %w: !filter, %u: !reader) -> (!half, !half) {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!half, !filter) -> !half
  %1 = weave.concat %y, %0 {axis = 1} : (!half, !half) -> !whole
  %2 = weave.reshape %1 : (!whole) -> !halves
  %3 = weave.transpose %2 {permutation = array<i64: 0, 2, 1, 3>} : (!halves) -> !pairs
  %4 = weave.reshape %3 : (!pairs) -> !whole
  %5 = weave.conv %4, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!whole, !reader) -> !half
  return %5, %0 : !half, !half
}

!few = !weave.tensor<[1, 2, 6] float32>
!many = !weave.tensor<[1, 6, 6] float32>
!widening = !weave.tensor<[1, 6, 4, 1] float32>

// CHECK-LABEL: @the_pieces_are_not_halves
// CHECK-COUNT-3: weave.fusion
func.func @the_pieces_are_not_halves(%x: !half, %y: !few, %w: !widening, %u: !reader) -> !half {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!half, !widening) -> !many
  %1 = weave.concat %y, %0 {axis = 1} : (!few, !many) -> !whole
  %2 = weave.reshape %1 : (!whole) -> !halves
  %3 = weave.transpose %2 {permutation = array<i64: 0, 2, 1, 3>} : (!halves) -> !pairs
  %4 = weave.reshape %3 : (!pairs) -> !whole
  %5 = weave.conv %4, %u {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!whole, !reader) -> !half
  return %5 : !half
}

// CHECK-LABEL: @a_plain_concat
// CHECK-COUNT-2: weave.fusion
func.func @a_plain_concat(%x: !half, %y: !half, %w: !filter) -> !whole {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!half, !filter) -> !half
  %1 = weave.concat %y, %0 {axis = 1} : (!half, !half) -> !whole
  return %1 : !whole
}
