// RUN: opweave-opt %s --hoist-slices | FileCheck %s

!tokens = !weave.tensor<["n", 16] float32>
!token = !weave.tensor<[1, 16] float32>
!sums = !weave.tensor<["n", 1] float32>
!weights = !weave.tensor<[16, 16] float32>

// CHECK-LABEL: @the_last_token
// CHECK-NEXT: %[[ROW:.*]] = weave.slice %arg0 {starts = #weave.dims<["n - 1", 0]>
// CHECK-NEXT: weave.matmul %[[ROW]], %arg1 {{.*}} -> !weave.tensor<[1, 16] float32>
// CHECK: weave.elementwise add {{.*}} -> !weave.tensor<[1, 16] float32>
// CHECK-NEXT: weave.reduce {{.*}} -> !weave.tensor<[1, 1] float32>
// CHECK-NEXT: weave.broadcast
// CHECK-NEXT: weave.elementwise sub
// CHECK-NEXT: return
func.func @the_last_token(%x: !tokens, %w: !weights) -> !token {
  %0 = weave.matmul %x, %w : (!tokens, !weights) -> !tokens
  %1 = weave.elementwise add %0, %x : (!tokens, !tokens) -> !tokens
  %2 = weave.reduce add %1 {axes = array<i64: 1>} : (!tokens) -> !sums
  %3 = weave.broadcast %2 : (!sums) -> !tokens
  %4 = weave.elementwise sub %1, %3 : (!tokens, !tokens) -> !tokens
  %5 = weave.slice %4 {starts = #weave.dims<["n - 1", 0]>, steps = array<i64: 1, 1>} : (!tokens) -> !token
  return %5 : !token
}

// CHECK-LABEL: @a_reduction_needs_all_rows
// CHECK-NEXT: weave.matmul %arg0
func.func @a_reduction_needs_all_rows(%x: !tokens, %w: !weights) -> !token {
  %0 = weave.matmul %x, %w : (!tokens, !weights) -> !tokens
  %1 = weave.reduce add %0 {axes = array<i64: 0>} : (!tokens) -> !token
  %2 = weave.broadcast %1 : (!token) -> !tokens
  %3 = weave.elementwise sub %0, %2 : (!tokens, !tokens) -> !tokens
  %4 = weave.slice %3 {starts = #weave.dims<[0, 0]>, steps = array<i64: 1, 1>} : (!tokens) -> !token
  return %4 : !token
}

// CHECK-LABEL: @readers_need_different_rows
// CHECK-NEXT: weave.matmul %arg0
func.func @readers_need_different_rows(%x: !tokens, %w: !weights) -> (!token, !token) {
  %0 = weave.matmul %x, %w : (!tokens, !weights) -> !tokens
  %1 = weave.slice %0 {starts = #weave.dims<[0, 0]>, steps = array<i64: 1, 1>} : (!tokens) -> !token
  %2 = weave.slice %0 {starts = #weave.dims<[1, 0]>, steps = array<i64: 1, 1>} : (!tokens) -> !token
  return %1, %2 : !token, !token
}

// CHECK-LABEL: @no_matmul_would_be_spared
// CHECK-NEXT: weave.elementwise tanh %arg0
func.func @no_matmul_would_be_spared(%x: !tokens) -> !token {
  %0 = weave.elementwise tanh %x : (!tokens) -> !tokens
  %1 = weave.slice %0 {starts = #weave.dims<[0, 0]>, steps = array<i64: 1, 1>} : (!tokens) -> !token
  return %1 : !token
}
