// RUN: opweave-opt %s --fold-constants --fuse --trade-multiplies=cpu=znver5 | FileCheck %s
// RUN: opweave-opt %s --fold-constants --fuse --trade-multiplies=cpu=znver3 | FileCheck %s --check-prefix=DIRECT
// RUN: opweave-opt %s --fold-constants --fuse --trade-multiplies=cpu=skylake-avx512 | FileCheck %s --check-prefix=DIRECT

// DIRECT: weave.matmul
// DIRECT-NOT: traded

!rows = !weave.tensor<[96, 256] float32>
!row = !weave.tensor<[1, 256] float32>
!positions = !weave.tensor<[65536] int64>
!flat = !weave.tensor<[65536] float32>
!weights = !weave.tensor<[256, 256] float32>

// CHECK-LABEL: @mixed_weights
// CHECK: weave.fusion
// CHECK: %[[PRODUCT:.*]] = weave.matmul {{.*}} {traded = 3 : i64}
// CHECK-NEXT: %[[SCALES:.*]] = weave.broadcast
// CHECK-NEXT: weave.elementwise mul %[[PRODUCT]], %[[SCALES]]
// One row is bound by memory.
// CHECK: weave.fusion
// CHECK-NOT: traded
func.func @mixed_weights(%x: !rows, %y: !row) -> (!rows, !row) {
  %0 = weave.iota -> !positions
  %1 = weave.elementwise cast %0 : (!positions) -> !flat
  %2 = weave.elementwise sin %1 : (!flat) -> !flat
  %w = weave.reshape %2 : (!flat) -> !weights
  %3 = weave.matmul %x, %w : (!rows, !weights) -> !rows
  %4 = weave.matmul %y, %w : (!row, !weights) -> !row
  return %3, %4 : !rows, !row
}

// CHECK-LABEL: @weights_of_one_sign
// CHECK-NOT: traded
func.func @weights_of_one_sign(%x: !rows) -> !rows {
  %0 = weave.iota -> !positions
  %1 = weave.elementwise cast %0 : (!positions) -> !flat
  %w = weave.reshape %1 : (!flat) -> !weights
  %2 = weave.matmul %x, %w : (!rows, !weights) -> !rows
  return %2 : !rows
}

// CHECK-LABEL: @weights_that_arrive_at_run_time
// CHECK-NOT: traded
func.func @weights_that_arrive_at_run_time(%x: !rows, %w: !weights) -> !rows {
  %0 = weave.matmul %x, %w : (!rows, !weights) -> !rows
  return %0 : !rows
}
