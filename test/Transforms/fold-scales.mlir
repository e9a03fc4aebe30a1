// RUN: opweave-opt %s --fold-scales --simplify --fold-constants | FileCheck %s

!square = !weave.tensor<[2, 2] float32>
!row = !weave.tensor<[1, 2] float32>
!column = !weave.tensor<[2, 1] float32>

// CHECK-LABEL: @shift_then_scale
// CHECK-DAG: %[[WEIGHTS:.*]] = weave.constant dense<{{\[\[}}2.000000e+00, 8.000000e+00], [6.000000e+00, 1.600000e+01]]>
// CHECK-DAG: %[[BIAS:.*]] = weave.constant dense<{{\[\[}}-4.000000e+00, -1.600000e+01]]>
// CHECK-DAG: %[[PRODUCT:.*]] = weave.matmul %arg0, %[[WEIGHTS]]
// CHECK-DAG: %[[WIDE:.*]] = weave.broadcast %[[BIAS]]
// CHECK: %[[SUM:.*]] = weave.elementwise add %[[PRODUCT]], %[[WIDE]]
// CHECK-NEXT: return %[[SUM]]
func.func @shift_then_scale(%x: !square) -> !square {
  %w = weave.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32> -> !square
  %s = weave.constant dense<[[2.0, 4.0]]> : tensor<1x2xf32> -> !row
  %wide = weave.broadcast %s : (!row) -> !square
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.elementwise sub %0, %wide : (!square, !square) -> !square
  %2 = weave.elementwise mul %wide, %1 : (!square, !square) -> !square
  return %2 : !square
}

// CHECK-LABEL: @keeps_a_scale_of_rows
// CHECK: weave.matmul
// CHECK-NEXT: weave.elementwise mul
func.func @keeps_a_scale_of_rows(%x: !square) -> !square {
  %w = weave.constant dense<3.0> : tensor<2x2xf32> -> !square
  %s = weave.constant dense<[[2.0], [4.0]]> : tensor<2x1xf32> -> !column
  %wide = weave.broadcast %s : (!column) -> !square
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.elementwise mul %0, %wide : (!square, !square) -> !square
  return %1 : !square
}

// CHECK-LABEL: @keeps_a_reciprocal
// CHECK: weave.matmul
// CHECK-NEXT: weave.elementwise div
func.func @keeps_a_reciprocal(%x: !square) -> !square {
  %w = weave.constant dense<3.0> : tensor<2x2xf32> -> !square
  %s = weave.constant dense<[[2.0, 4.0]]> : tensor<1x2xf32> -> !row
  %wide = weave.broadcast %s : (!row) -> !square
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.elementwise div %wide, %0 : (!square, !square) -> !square
  return %1 : !square
}

// CHECK-LABEL: @keeps_an_extreme_scale
// CHECK: weave.matmul
// CHECK-NEXT: weave.elementwise mul
func.func @keeps_an_extreme_scale(%x: !square) -> !square {
  %w = weave.constant dense<3.0> : tensor<2x2xf32> -> !square
  %s = weave.constant dense<[[2.0, 1.0e30]]> : tensor<1x2xf32> -> !row
  %wide = weave.broadcast %s : (!row) -> !square
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.elementwise mul %0, %wide : (!square, !square) -> !square
  return %1 : !square
}

// CHECK-LABEL: @keeps_run_time_weights
// CHECK: weave.matmul
// CHECK-NEXT: weave.elementwise mul
func.func @keeps_run_time_weights(%x: !square) -> !square {
  %s = weave.constant dense<[[2.0, 4.0]]> : tensor<1x2xf32> -> !row
  %wide = weave.broadcast %s : (!row) -> !square
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  %1 = weave.elementwise mul %0, %wide : (!square, !square) -> !square
  return %1 : !square
}

// CHECK-LABEL: @keeps_a_shared_product
// CHECK: weave.matmul
// CHECK-NEXT: weave.elementwise mul
func.func @keeps_a_shared_product(%x: !square) -> (!square, !square) {
  %w = weave.constant dense<3.0> : tensor<2x2xf32> -> !square
  %s = weave.constant dense<[[2.0, 4.0]]> : tensor<1x2xf32> -> !row
  %wide = weave.broadcast %s : (!row) -> !square
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  %1 = weave.elementwise mul %0, %wide : (!square, !square) -> !square
  return %0, %1 : !square, !square
}
