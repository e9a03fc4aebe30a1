// Each matmul becomes one kernel.
// RUN: opweave-opt %s --fuse --plan-memory | FileCheck %s

// 100 bytes, and 128 once aligned.
!square = !weave.tensor<[5, 5] float32>

// CHECK-LABEL: @reuses_dead_buffers
// CHECK-SAME: weave.workspace_bytes = #weave.dim<256>
// CHECK: weave.fusion({{.*}}) at <[0]>
// CHECK: weave.fusion({{.*}}) at <[128]>
// CHECK: weave.fusion({{.*}}) at <[0]>
// CHECK: weave.fusion({{[^)]*}}) :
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
// CHECK: %[[PRODUCT:.*]] = weave.fusion(%arg0) :
// CHECK: weave.fusion(%[[PRODUCT]]) {alias}
func.func @a_reshaped_output_is_an_alias(%x: !square) -> !flat {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %1 = weave.reshape %0 : (!square) -> !flat
  return %1 : !flat
}

// CHECK-LABEL: @outputs_share_memory_with_no_input_or_output
// CHECK: %[[COPY:.*]] = weave.fusion(%arg0) :
// CHECK: %[[PRODUCT:.*]] = weave.fusion(%arg0) :
// CHECK: %[[SAME:.*]] = weave.fusion(%[[PRODUCT]]) {alias}
// CHECK: %[[FLAT:.*]] = weave.fusion(%[[SAME]]) :
// CHECK: return %[[COPY]], %[[PRODUCT]], %[[FLAT]]
func.func @outputs_share_memory_with_no_input_or_output(%x: !square) -> (!flat, !square, !flat) {
  %0 = weave.reshape %x : (!square) -> !flat
  %1 = weave.matmul %x, %x : (!square, !square) -> !square
  %2 = weave.reshape %1 : (!square) -> !flat
  return %0, %1, %2 : !flat, !square, !flat
}

// CHECK-LABEL: @a_transpose_is_no_alias
// CHECK-NOT: {alias}
// CHECK: return
func.func @a_transpose_is_no_alias(%x: !square) -> !square {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %1 = weave.transpose %0 {permutation = array<i64: 1, 0>} : (!square) -> !square
  return %1 : !square
}

// Without the alias's reader counting, the third product would overwrite the first.
// CHECK-LABEL: @an_alias_keeps_its_buffer_alive
// CHECK-SAME: weave.workspace_bytes = #weave.dim<384>
// CHECK: {alias}
func.func @an_alias_keeps_its_buffer_alive(%x: !square) -> !square {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %same = weave.reorder %0 : (!square) -> !square
  %1 = weave.matmul %0, %x : (!square, !square) -> !square
  %2 = weave.matmul %1, %x : (!square, !square) -> !square
  %3 = weave.matmul %2, %same : (!square, !square) -> !square
  return %3 : !square
}
