// RUN: opweave-opt %s | opweave-opt | FileCheck %s
// RUN: opweave-opt %s --mlir-print-op-generic | opweave-opt | FileCheck %s

// CHECK-LABEL: @types
// CHECK-SAME: !weave.tensor<[] bool>
// CHECK-SAME: !weave.tensor<["2*n", "floordiv(h + 1, 2)"] uint8>
// CHECK-SAME: !weave.tensor<[1, 17, 4, 4] float32, aBcd16b>
// CHECK-SAME: !weave.tensor<[2, 3] int64>
// CHECK-SAME: !weave.untyped
func.func private @types(!weave.tensor<[] bool>,
                         !weave.tensor<["n + n", "floordiv(1+h, 2)"] uint8>,
                         !weave.tensor<[1, 17, 4, 4] float32, aBcd16b>,
                         !weave.tensor<["n - n + 2", 3] int64, ab>, !weave.untyped)

!scalar = !weave.tensor<[] float32>
!matrix = !weave.tensor<["n", 4] float32>
!square = !weave.tensor<[4, 4] float32>
!indices = !weave.tensor<["n"] int64>
!signal = !weave.tensor<[1, 2, 8] float32>
!filter = !weave.tensor<[2, 1, 1, 3] float32>

// CHECK-LABEL: @ops
func.func @ops(%x: !matrix, %w: !square, %signal: !signal, %filter: !filter) {
  // CHECK-NEXT: weave.require <"n - 1">, "n must be positive"
  weave.require <"n - 1">, "n must be positive"
  // CHECK-NEXT: weave.let "_end" = <"max(64, n)">
  weave.let "_end" = <"max(64, n)">
  // CHECK-NEXT: weave.constant dense<1.500000e+00> : tensor<f32> -> !weave.tensor<[] float32>
  %fill = weave.constant dense<1.5> : tensor<f32> -> !scalar
  // CHECK-NEXT: weave.iota -> !weave.tensor<["n"] int64>
  %iota = weave.iota -> !indices
  // CHECK-NEXT: weave.dim <"4*n"> -> !weave.tensor<[] int64>
  %dim = weave.dim <"4*n"> -> !weave.tensor<[] int64>
  // CHECK-NEXT: weave.elementwise less %arg0, %arg0 : {{.*}} -> !weave.tensor<["n", 4] bool>
  %less = weave.elementwise less %x, %x : (!matrix, !matrix) -> !weave.tensor<["n", 4] bool>
  // CHECK-NEXT: weave.reshape %arg0 : {{.*}} -> !weave.tensor<["4*n"] float32>
  %flat = weave.reshape %x : (!matrix) -> !weave.tensor<["4*n"] float32>
  // CHECK-NEXT: weave.transpose %arg1 {permutation = array<i64: 1, 0>}
  %turned = weave.transpose %w {permutation = array<i64: 1, 0>} : (!square) -> !square
  // CHECK-NEXT: weave.reduce max %arg0 {axes = array<i64: 1>}
  %max = weave.reduce max %x {axes = array<i64: 1>} : (!matrix) -> !weave.tensor<["n", 1] float32>
  // CHECK-NEXT: weave.broadcast %{{.*}} -> !weave.tensor<["n", 4] float32>
  %wide = weave.broadcast %max : (!weave.tensor<["n", 1] float32>) -> !matrix
  // CHECK-NEXT: weave.slice %arg0 {starts = #weave.dims<["n - 1", 0]>, steps = array<i64: -1, 1>}
  %flipped = weave.slice %x {starts = #weave.dims<["n - 1", 0]>, steps = array<i64: -1, 1>} : (!matrix) -> !matrix
  // CHECK-NEXT: weave.pad %arg0, %{{.*}} {after = #weave.dims<[0, -1]>, before = #weave.dims<[0, 1]>}
  %shifted = weave.pad %x, %fill {before = #weave.dims<[0, 1]>, after = #weave.dims<[0, -1]>} : (!matrix, !scalar) -> !matrix
  // CHECK-NEXT: weave.concat %arg0, %arg1 {axis = 0 : i64} : {{.*}} -> !weave.tensor<["n + 4", 4] float32>
  %joined = weave.concat %x, %w {axis = 0} : (!matrix, !square) -> !weave.tensor<["n + 4", 4] float32>
  // CHECK-NEXT: weave.window %arg0 {dilations = array<i64: 2>, sizes = array<i64: 2>, strides = array<i64: 1>}
  %windows = weave.window %x {sizes = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 2>} : (!matrix) -> !weave.tensor<["n", 2, 2] float32>
  // CHECK-NEXT: weave.reorder %arg1 : {{.*}} -> !weave.tensor<[4, 4] float32, Ba8b>
  %packed = weave.reorder %w : (!square) -> !weave.tensor<[4, 4] float32, Ba8b>
  // CHECK-NEXT: weave.gather %arg1, %{{.*}} {axis = 0 : i64}
  %rows = weave.gather %w, %iota {axis = 0} : (!square, !indices) -> !matrix
  // CHECK-NEXT: weave.conv %arg2, %arg3 {after = #weave.dims<[0]>, before = #weave.dims<[2]>, dilations = array<i64: 1>, strides = array<i64: 1>}
  %conv = weave.conv %signal, %filter {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[2]>, after = #weave.dims<[0]>} : (!signal, !filter) -> !signal
  // CHECK-NEXT: weave.fusion(%arg0, %arg1) at <["64*n"]> : {{.*}} -> !weave.tensor<["n", 4] float32, ba>
  // CHECK: weave.matmul
  // CHECK-NEXT: weave.yield
  %product = weave.fusion(%x, %w) at <["64*n"]> : (!matrix, !square) -> !weave.tensor<["n", 4] float32, ba> {
  ^bb0(%a: !matrix, %b: !square):
    %0 = weave.matmul %a, %b : (!matrix, !square) -> !matrix
    weave.yield %0 : !matrix
  }
  // CHECK: weave.absent
  %none = weave.absent
  // CHECK-NEXT: weave.unsupported "why"(%arg0)
  %unknown = weave.unsupported "why"(%x) : (!matrix) -> !weave.untyped
  // CHECK-NEXT: onnx.Softmax(%{{.*}}) {axis = 1 : i64, opset = 13 : i64}
  %front = onnx.Softmax(%unknown) {axis = 1, opset = 13} : (!weave.untyped) -> !weave.untyped
  return
}

!lines = !weave.tensor<[2, "n", 3] int32>
!sums = !weave.tensor<[4, 4] int32>
!bytes = !weave.tensor<[4, 4] int8>

// CHECK-LABEL: @sequential_ops
func.func @sequential_ops(%x: !lines, %at: !indices) {
  // CHECK-NEXT: weave.scatter %arg0, %arg1, %arg0 {adds}
  %0 = weave.scatter %x, %at, %x {adds} : (!lines, !indices, !lines) -> !lines
  // CHECK-NEXT: weave.scan mul %arg0 {exclusive, reverse}
  %1 = weave.scan mul %x {reverse, exclusive} : (!lines) -> !lines
  // CHECK-NEXT: weave.sort %arg0 : {{.*}} -> !weave.tensor<[2, 5, 3] int64>
  %2 = weave.sort %x : (!lines) -> !weave.tensor<[2, 5, 3] int64>
  return
}

// CHECK-LABEL: @limits_bytes_and_halves
func.func @limits_bytes_and_halves(%x: !sums, %limit: !weave.tensor<[4, 1] int64>, %b: !bytes) {
  // CHECK-NEXT: weave.reduce add %arg0 below %arg1 {axes = array<i64: 1>}
  %0 = weave.reduce add %x below %limit {axes = array<i64: 1>} : (!sums, !weave.tensor<[4, 1] int64>) -> !weave.tensor<[4, 1] int32>
  // CHECK-NEXT: weave.matmul %arg2, %arg2 {widens}
  %1 = weave.matmul %b, %b {widens} : (!bytes, !bytes) -> !sums
  // CHECK-NEXT: weave.elementwise bitcast %arg0 : {{.*}} -> !weave.tensor<[4, 4] float32>
  %2 = weave.elementwise bitcast %x : (!sums) -> !square
  // CHECK-NEXT: weave.constant dense<1.500000e+00> : tensor<f16> -> !weave.tensor<[] float16>
  %3 = weave.constant dense<1.5> : tensor<f16> -> !weave.tensor<[] float16>
  return
}
