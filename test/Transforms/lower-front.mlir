// RUN: opweave-opt %s --lower-front --split-input-file --verify-diagnostics | FileCheck %s

!matrix = !weave.tensor<["n", 4] float32>
!row = !weave.tensor<[4] float32>

// CHECK-LABEL: @infers_types_and_makes_broadcasts_explicit
// CHECK-SAME: -> !weave.tensor<[4, "n"] float32>
// CHECK: %[[WIDE:.*]] = weave.broadcast
// CHECK-NEXT: %[[SUM:.*]] = weave.elementwise add %arg0, %[[WIDE]]
// CHECK-NEXT: weave.transpose %[[SUM]] {permutation = array<i64: 1, 0>}
func.func @infers_types_and_makes_broadcasts_explicit(%x: !matrix, %y: !row) -> !weave.untyped {
  %0 = onnx.Add(%x, %y) {opset = 13} : (!matrix, !row) -> !weave.untyped
  %1 = onnx.Transpose(%0) {opset = 13} : (!weave.untyped) -> !weave.untyped
  return %1 : !weave.untyped
}

// CHECK-LABEL: @evaluates_shapes_symbolically
// CHECK-NEXT: weave.reshape %arg1 : {{.*}} -> !weave.tensor<["n", 4] float32>
// CHECK-NEXT: return
func.func @evaluates_shapes_symbolically(%x: !matrix, %y: !weave.tensor<[2, "n", 2] float32>) -> !weave.untyped {
  %0 = onnx.Shape(%x) {opset = 13} : (!matrix) -> !weave.untyped
  %1 = onnx.Reshape(%y, %0) {opset = 13} : (!weave.tensor<[2, "n", 2] float32>, !weave.untyped) -> !weave.untyped
  return %1 : !weave.untyped
}

// CHECK-LABEL: @leaves_open_sizes_to_run_time
// CHECK-DAG: weave.require <"n - 4">, "{{.*}}the inner sizes differ"
// CHECK-DAG: weave.require <"-n + 4">, "{{.*}}the inner sizes differ"
// CHECK: weave.matmul
func.func @leaves_open_sizes_to_run_time(%x: !matrix) -> !weave.untyped {
  %0 = onnx.MatMul(%x, %x) {opset = 13} : (!matrix, !matrix) -> !weave.untyped
  return %0 : !weave.untyped
}

// CHECK-LABEL: @ignores_unused_nodes
// CHECK-NEXT: return %arg0
func.func @ignores_unused_nodes(%x: !row) -> !row {
  %0 = weave.unsupported "unknown"(%x) : (!row) -> !weave.untyped
  return %x : !row
}

// -----

!row = !weave.tensor<[4] float32>
!sizes = !weave.tensor<["n"] int64>

func.func @reports_each_fault_but_not_its_consequences(%x: !row, %sizes: !sizes) -> !weave.untyped {
  // expected-error @+1 {{a list of sizes must have a fixed length}}
  %0 = onnx.Reshape(%x, %sizes) {opset = 13} : (!row, !sizes) -> !weave.untyped
  %1 = onnx.Relu(%0) {opset = 13} : (!weave.untyped) -> !weave.untyped
  // expected-error @+1 {{axis 3 is out of range for rank 1}}
  %2 = onnx.Softmax(%x) {axis = 3, opset = 13} : (!row) -> !weave.untyped
  // expected-error @+1 {{the reader's reason}}
  %3 = weave.unsupported "the reader's reason"(%x) : (!row) -> !weave.untyped
  // expected-error @+1 {{this operator is not supported}}
  %4 = onnx.StringConcat(%3, %3) {opset = 20} : (!weave.untyped, !weave.untyped) -> !weave.untyped
  %5 = onnx.Sum(%1, %2, %4) {opset = 13} : (!weave.untyped, !weave.untyped, !weave.untyped) -> !weave.untyped
  return %5 : !weave.untyped
}
