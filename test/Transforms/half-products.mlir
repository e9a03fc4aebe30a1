// RUN: opweave-opt %s --half-products="cpu=znver4 precision=bf16" | FileCheck %s --check-prefixes=CHECK,DOT
// RUN: opweave-opt %s --half-products="cpu=haswell precision=f16" | FileCheck %s --check-prefixes=CHECK,WEIGHTS
// RUN: opweave-opt %s --half-products=cpu=znver4 | FileCheck %s --implicit-check-not=widens

!square = !weave.tensor<[3, 3] float32>

// CHECK-LABEL: @constant_weights
// DOT: weave.matmul {{.*}}{widens} : (!weave.tensor<[3, 4] bfloat16>, !weave.tensor<[4, 3] bfloat16>) -> !weave.tensor<[3, 3] float32>
// WEIGHTS: weave.constant dense<1.500000e+00> : tensor<3x3xf16>
// WEIGHTS: weave.matmul %arg0, {{.*}}{widens}
func.func @constant_weights(%x: !square) -> !square {
  %w = weave.constant dense<1.5> : tensor<3x3xf32> -> !square
  %0 = weave.matmul %x, %w : (!square, !square) -> !square
  return %0 : !square
}

// CHECK-LABEL: @weights_at_run_time
// DOT: {widens}
// WEIGHTS-NEXT: weave.matmul %arg0, %arg0 :
func.func @weights_at_run_time(%x: !square) -> !square {
  %0 = weave.matmul %x, %x : (!square, !square) -> !square
  return %0 : !square
}

// CHECK-LABEL: @exact_sums
// CHECK-NOT: widens
func.func @exact_sums(%x: !square) -> !square {
  %w = weave.constant dense<1.0> : tensor<3x3xf32> -> !square
  %0 = weave.matmul %x, %w {weave.exact} : (!square, !square) -> !square
  return %0 : !square
}
