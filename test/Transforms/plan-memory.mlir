// Each matmul becomes one kernel.
// RUN: opweave-opt %s --fuse --plan-memory | FileCheck %s

// 100 bytes, and 128 once aligned.
!square = !weave.tensor<[5, 5] float32>

// CHECK-LABEL: @reuses_dead_buffers
// CHECK-SAME: weave.workspace_bytes = #weave.dim<256>
// CHECK: weave.fusion({{.*}}) at <0>
// CHECK: weave.fusion({{.*}}) at <128>
// CHECK: weave.fusion({{.*}}) at <0>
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
// CHECK: weave.fusion({{.*}}) at <0>
// CHECK: weave.fusion({{.*}}) at <128>
// CHECK: weave.fusion({{.*}}) at <256>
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
// CHECK: weave.fusion({{.*}}) at <0>
// CHECK: weave.fusion({{.*}}) at <"64*n">
// CHECK: weave.fusion({{.*}}) at <0>
func.func @symbolic_offsets(%x: !n, %y: !m, %w: !w) -> (!n, !m) {
  %0 = weave.matmul %x, %w : (!n, !w) -> !n
  %1 = weave.matmul %0, %w : (!n, !w) -> !n
  %2 = weave.matmul %1, %w : (!n, !w) -> !n
  %3 = weave.matmul %y, %w : (!m, !w) -> !m
  %4 = weave.matmul %3, %w : (!m, !w) -> !m
  return %2, %4 : !n, !m
}
