// RUN: opweave-opt %s --split-concats | FileCheck %s --implicit-check-not=weave.reorder

!piece = !weave.tensor<[4, 4] float32>
!whole = !weave.tensor<[4, 8] float32>
!flat = !weave.tensor<[32] float32>

// CHECK-LABEL: @each_piece_and_the_whole_reach_memory
// CHECK: %[[PRODUCT:.*]] = weave.matmul
// CHECK-NEXT: %[[FIRST:.*]] = weave.reorder %[[PRODUCT]]
// CHECK-NEXT: %[[MAP:.*]] = weave.elementwise exp %[[FIRST]]
// CHECK-NEXT: %[[SECOND:.*]] = weave.reorder %[[MAP]]
// CHECK-NEXT: %[[JOINED:.*]] = weave.concat %[[FIRST]], %[[SECOND]]
// CHECK-NEXT: %[[WHOLE:.*]] = weave.reorder %[[JOINED]]
// CHECK-NEXT: weave.elementwise neg %[[WHOLE]]
func.func @each_piece_and_the_whole_reach_memory(%x: !piece) -> !whole {
  %0 = weave.matmul %x, %x : (!piece, !piece) -> !piece
  %1 = weave.elementwise exp %0 : (!piece) -> !piece
  %2 = weave.concat %0, %1 {axis = 1} : (!piece, !piece) -> !whole
  %3 = weave.elementwise neg %2 : (!whole) -> !whole
  return %3 : !whole
}

!four = !weave.tensor<[4, 16] float32>

// CHECK-LABEL: @inputs_outputs_and_repeats_are_copied
// CHECK: %[[OUTPUT:.*]] = weave.matmul
// CHECK: %[[OWN:.*]] = weave.reorder
// CHECK-NEXT: %[[A:.*]] = weave.reorder %arg0
// CHECK-NEXT: %[[B:.*]] = weave.reorder %[[OUTPUT]]
// CHECK-NEXT: %[[C:.*]] = weave.reorder %[[OWN]]
// CHECK-NEXT: weave.concat %[[A]], %[[B]], %[[OWN]], %[[C]]
// CHECK-NEXT: weave.reorder
// CHECK: return %[[OUTPUT]],
func.func @inputs_outputs_and_repeats_are_copied(%x: !piece) -> (!piece, !four) {
  %0 = weave.matmul %x, %x : (!piece, !piece) -> !piece
  %1 = weave.elementwise exp %x : (!piece) -> !piece
  %2 = weave.concat %x, %0, %1, %1 {axis = 1} : (!piece, !piece, !piece, !piece) -> !four
  %3 = weave.elementwise neg %2 : (!four) -> !four
  return %0, %3 : !piece, !four
}

// The implicit check finds no reorder in any of the rest.

// CHECK-LABEL: @maps_fuse_into_the_reader
func.func @maps_fuse_into_the_reader(%x: !piece) -> !whole {
  %0 = weave.elementwise exp %x : (!piece) -> !piece
  %1 = weave.concat %0, %x {axis = 1} : (!piece, !piece) -> !whole
  %2 = weave.elementwise neg %1 : (!whole) -> !whole
  return %2 : !whole
}

// CHECK-LABEL: @the_whole_is_an_output
func.func @the_whole_is_an_output(%x: !piece) -> !whole {
  %0 = weave.matmul %x, %x : (!piece, !piece) -> !piece
  %1 = weave.concat %0, %x {axis = 1} : (!piece, !piece) -> !whole
  return %1 : !whole
}

!turned = !weave.tensor<[8, 4] float32>

// CHECK-LABEL: @the_pieces_are_shuffled
func.func @the_pieces_are_shuffled(%x: !piece) -> !flat {
  %0 = weave.matmul %x, %x : (!piece, !piece) -> !piece
  %1 = weave.concat %0, %x {axis = 1} : (!piece, !piece) -> !whole
  %2 = weave.transpose %1 {permutation = array<i64: 1, 0>} : (!whole) -> !turned
  %3 = weave.reshape %2 : (!turned) -> !flat
  %4 = weave.elementwise neg %3 : (!flat) -> !flat
  return %4 : !flat
}

!cache = !weave.tensor<["n", 4] float32>
!longer = !weave.tensor<["n + 4", 4] float32>

// CHECK-LABEL: @the_axis_is_dynamic
func.func @the_axis_is_dynamic(%x: !piece, %cache: !cache) -> !longer {
  %0 = weave.matmul %x, %x : (!piece, !piece) -> !piece
  %1 = weave.concat %cache, %0 {axis = 0} : (!cache, !piece) -> !longer
  %2 = weave.elementwise neg %1 : (!longer) -> !longer
  return %2 : !longer
}
