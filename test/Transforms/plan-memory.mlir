// Each matmul becomes one kernel.
// RUN: opweave-opt %s --fuse --fuse-outputs --plan-memory | FileCheck %s

// 100 bytes, and 128 once aligned.
!square = !weave.tensor<[5, 5] float32>

// CHECK-LABEL: @reuses_dead_buffers
// CHECK-SAME: weave.workspace_bytes = #weave.dim<256>
// CHECK: weave.fusion({{.*}}) at <[0]>
// CHECK: weave.fusion({{.*}}) at <[128]>
// CHECK: weave.fusion({{.*}}) at <[0]>
// CHECK: weave.fusion({{[^)]*}}) {weave
func.func @reuses_dead_buffers(%x: !square) -> !square {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %1 = weave.matmul %0, %x : (!square, !square) -> !square
  %2 = weave.matmul %1, %x : (!square, !square) -> !square
  %3 = weave.matmul %2, %x : (!square, !square) -> !square
  return %3 : !square
}

// CHECK-LABEL: @keeps_a_buffer_until_its_last_reader
// CHECK-SAME: weave.workspace_bytes = #weave.dim<384>
// CHECK: weave.fusion({{.*}}) at <[0]>
// CHECK: weave.fusion({{.*}}) at <[128]>
// CHECK: weave.fusion({{.*}}) at <[256]>
func.func @keeps_a_buffer_until_its_last_reader(%x: !square) -> !square {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %1 = weave.matmul %0, %x : (!square, !square) -> !square
  %2 = weave.matmul %1, %x : (!square, !square) -> !square
  %3 = weave.matmul %2, %0 : (!square, !square) -> !square
  return %3 : !square
}

!w = !weave.tensor<[16, 16] float32>
!n = !weave.tensor<["n", 16] float32>
!m = !weave.tensor<["m", 16] float32>

// Either chain may need more memory, so the workspace is a maximum that waits for run time.
// CHECK-LABEL: @symbolic_offsets
// CHECK-SAME: weave.workspace_bytes = #weave.dim<"[[END:_end[0-9]+]]">
// CHECK: weave.let "[[END]]" = <"max({{.*}})">
// CHECK: weave.fusion({{.*}}) at <[0]>
// CHECK: weave.fusion({{.*}}) at <["64*n"]>
// CHECK: weave.fusion({{.*}}) at <[0]>
func.func @symbolic_offsets(%x: !n, %y: !m, %w: !w) -> (!n, !m) {
  %0 = weave.matmul %x, %w : (!n, !w) -> !n
  %1 = weave.matmul %0, %w : (!n, !w) -> !n
  %2 = weave.matmul %1, %w : (!n, !w) -> !n
  %3 = weave.matmul %y, %w : (!m, !w) -> !m
  %4 = weave.matmul %3, %w : (!m, !w) -> !m
  return %2, %4 : !n, !m
}

!flat = !weave.tensor<[25] float32>

// The product is written straight into the output, so there is no workspace.
// CHECK-LABEL: @a_reshaped_output_is_an_alias
// CHECK-SAME: weave.workspace_bytes = #weave.dim<0>
// CHECK: %[[PRODUCT:.*]] = weave.fusion(%arg0) {weave
// CHECK: weave.fusion(%[[PRODUCT]]) {alias
func.func @a_reshaped_output_is_an_alias(%x: !square) -> !flat {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %1 = weave.reshape %0 : (!square) -> !flat
  return %1 : !flat
}

// CHECK-LABEL: @outputs_share_memory_with_no_input_or_output
// CHECK: %[[COPY:.*]] = weave.fusion(%arg0) {weave
// CHECK: %[[PRODUCT:.*]] = weave.fusion(%arg0) {weave
// CHECK: %[[SAME:.*]] = weave.fusion(%[[PRODUCT]]) {alias
// CHECK: %[[FLAT:.*]] = weave.fusion(%[[SAME]]) {weave
// CHECK: return %[[COPY]], %[[PRODUCT]], %[[FLAT]]
func.func @outputs_share_memory_with_no_input_or_output(%x: !square) -> (!flat, !square, !flat) {
  %0 = weave.reshape %x : (!square) -> !flat
  %1 = weave.matmul %x, %x : (!square, !square) -> !square
  %2 = weave.reshape %1 : (!square) -> !flat
  return %0, %1, %2 : !flat, !square, !flat
}

// CHECK-LABEL: @a_transpose_is_no_alias
// CHECK-NOT: {alias
// CHECK: return
func.func @a_transpose_is_no_alias(%x: !square) -> !square {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %1 = weave.transpose %0 {permutation = array<i64: 1, 0>} : (!square) -> !square
  return %1 : !square
}

// Without the alias's reader counting, the third product would overwrite the first.
// CHECK-LABEL: @an_alias_keeps_its_buffer_alive
// CHECK-SAME: weave.workspace_bytes = #weave.dim<384>
// CHECK: {alias
func.func @an_alias_keeps_its_buffer_alive(%x: !square) -> !square {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %same = weave.reorder %0 : (!square) -> !square
  %1 = weave.matmul %0, %x : (!square, !square) -> !square
  %2 = weave.matmul %1, %x : (!square, !square) -> !square
  %3 = weave.matmul %2, %same : (!square, !square) -> !square
  return %3 : !square
}

!piece = !weave.tensor<[4, 16] float32>
!tall = !weave.tensor<[8, 16] float32>
!wide = !weave.tensor<[4, 32] float32>
!wider = !weave.tensor<[4, 48] float32>
!w32 = !weave.tensor<[32, 16] float32>
!w48 = !weave.tensor<[48, 16] float32>

// CHECK-LABEL: @pieces_along_the_outer_axis_lie_end_to_end
// CHECK-SAME: weave.workspace_bytes = #weave.dim<512>
// CHECK: weave.fusion(%arg0, %arg1) at <[0]> {{.*}} -> !weave.tensor<[4, 16] float32> {
// CHECK: weave.fusion({{.*}}) at <[256]> {{.*}} -> !weave.tensor<[4, 16] float32> {
// CHECK: weave.fusion({{.*}}) at <[0]> {alias
func.func @pieces_along_the_outer_axis_lie_end_to_end(%x: !piece, %w: !w) -> !tall {
  %0 = weave.matmul %x, %w : (!piece, !w) -> !piece
  %1 = weave.matmul %0, %w : (!piece, !w) -> !piece
  %2 = weave.concat %0, %1 {axis = 0} : (!piece, !piece) -> !tall
  %3 = weave.matmul %2, %w : (!tall, !w) -> !tall
  return %3 : !tall
}

// CHECK-LABEL: @a_prefix_has_the_pitch_of_the_whole
// CHECK-SAME: weave.workspace_bytes = #weave.dim<768>
// CHECK: weave.fusion(%arg0, %arg1) at <[0]> {{.*}} -> !weave.tensor<[4, 16] float32, aB48b> {
// CHECK: weave.fusion({{.*}}) at <[64]> {{.*}} -> !weave.tensor<[4, 16] float32, aB48b> {
// CHECK: weave.fusion({{.*}}) at <[0]> {alias{{.*}} -> !weave.tensor<[4, 32] float32, aB48b> {
// CHECK: weave.fusion({{.*}}) at <[128]> {{.*}} -> !weave.tensor<[4, 16] float32, aB48b> {
// CHECK: weave.fusion({{.*}}) at <[0]> {alias{{.*}} -> !weave.tensor<[4, 48] float32> {
func.func @a_prefix_has_the_pitch_of_the_whole(%x: !piece, %w: !w, %u: !w32, %v: !w48) -> !piece {
  %0 = weave.matmul %x, %w : (!piece, !w) -> !piece
  %1 = weave.matmul %0, %w : (!piece, !w) -> !piece
  %2 = weave.concat %0, %1 {axis = 1} : (!piece, !piece) -> !wide
  %3 = weave.matmul %2, %u : (!wide, !w32) -> !piece
  %4 = weave.concat %0, %1, %3 {axis = 1} : (!piece, !piece, !piece) -> !wider
  %5 = weave.matmul %4, %v : (!wider, !w48) -> !piece
  return %5 : !piece
}

// CHECK-LABEL: @pieces_lie_in_only_one_order
// CHECK-NOT: {alias
// CHECK: weave.concat
// CHECK: {alias
// CHECK: weave.concat
func.func @pieces_lie_in_only_one_order(%x: !piece, %w: !w) -> (!tall, !tall) {
  %0 = weave.matmul %x, %w : (!piece, !w) -> !piece
  %1 = weave.matmul %0, %w : (!piece, !w) -> !piece
  %2 = weave.concat %1, %0 {axis = 0} : (!piece, !piece) -> !tall
  %3 = weave.matmul %2, %w : (!tall, !w) -> !tall
  %4 = weave.concat %0, %1 {axis = 0} : (!piece, !piece) -> !tall
  %5 = weave.matmul %4, %w : (!tall, !w) -> !tall
  return %3, %5 : !tall, !tall
}

// CHECK-LABEL: @inputs_outputs_and_repeats_do_not_move
// CHECK-NOT: {alias
// CHECK: return
func.func @inputs_outputs_and_repeats_do_not_move(%x: !piece, %w: !w) -> (!piece, !tall, !tall, !tall) {
  %0 = weave.matmul %x, %w : (!piece, !w) -> !piece
  %output = weave.matmul %0, %w : (!piece, !w) -> !piece
  %1 = weave.concat %0, %x {axis = 0} : (!piece, !piece) -> !tall
  %2 = weave.concat %0, %output {axis = 0} : (!piece, !piece) -> !tall
  %3 = weave.concat %0, %0 {axis = 0} : (!piece, !piece) -> !tall
  %4 = weave.matmul %1, %w : (!tall, !w) -> !tall
  %5 = weave.matmul %2, %w : (!tall, !w) -> !tall
  %6 = weave.matmul %3, %w : (!tall, !w) -> !tall
  return %output, %4, %5, %6 : !piece, !tall, !tall, !tall
}

!w4 = !weave.tensor<[4, 4] float32>

// CHECK-LABEL: @weights_keep_their_layout
// CHECK-NOT: {alias
// CHECK: return
func.func @weights_keep_their_layout(%x: !piece, %w: !w, %u: !w32, %y: !w4) -> !piece {
  %0 = weave.matmul %x, %w : (!piece, !w) -> !piece
  %1 = weave.matmul %y, %0 : (!w4, !piece) -> !piece
  %2 = weave.concat %0, %1 {axis = 1} : (!piece, !piece) -> !wide
  %3 = weave.matmul %2, %u : (!wide, !w32) -> !piece
  return %3 : !piece
}

// An output has no place in the workspace.
// CHECK-LABEL: @each_result_has_an_offset
// CHECK-SAME: weave.workspace_bytes = #weave.dim<256>
// CHECK: :2 = weave.fusion(%arg0, %arg1) at <[-1, 0]>
func.func @each_result_has_an_offset(%x: !piece, %w: !w) -> (!piece, !piece) {
  %0 = weave.matmul %x, %w : (!piece, !w) -> !piece
  %1 = weave.elementwise tanh %0 : (!piece) -> !piece
  %2 = weave.matmul %0, %w : (!piece, !w) -> !piece
  return %1, %2 : !piece, !piece
}
