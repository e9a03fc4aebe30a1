// RUN: opweave-opt %s | opweave-opt | FileCheck %s
// RUN: opweave-opt %s --mlir-print-op-generic | opweave-opt | FileCheck %s

!square = !weave.tensor<[4, 4] float32>

// CHECK-LABEL: @attributes
func.func @attributes(%x: !square) {
  // CHECK-NEXT: dml.REDUCE(%arg0) {Axes = array<i64: 1>, Function = #weave.case<"SUM">}
  %enum = dml.REDUCE(%x) {Function = #weave.case<"SUM">, Axes = array<i64: 1>} : (!square) -> !weave.untyped
  // CHECK-NEXT: dml.ELEMENT_WISE_ABS(%arg0) {ScaleBias = {Bias = 1.000000e+00 : f64, Scale = 2.000000e+00 : f64}}
  %struct = dml.ELEMENT_WISE_ABS(%x) {ScaleBias = {Scale = 2.0, Bias = 1.0}} : (!square) -> !square
  // CHECK-NEXT: dml.FILL_VALUE_CONSTANT() {Value = {Int8 = -3 : i64}, ValueDataType = #weave.case<"INT8">}
  %union = dml.FILL_VALUE_CONSTANT() {ValueDataType = #weave.case<"INT8">, Value = {Int8 = -3}} : () -> !weave.tensor<[2] int8>
  // CHECK-NEXT: dml.ELEMENT_WISE_ADD1(%arg0, %arg0) {FusedActivation = {Alpha = 5.000000e-01 : f64, weave.op = "ACTIVATION_ELU"}}
  %nested = dml.ELEMENT_WISE_ADD1(%x, %x) {FusedActivation = {weave.op = "ACTIVATION_ELU", Alpha = 0.5}} : (!square, !square) -> !square
  // CHECK-NEXT: :2 = dml.SPLIT(%arg0) {Axis = 0 : i64}
  %variadic:2 = dml.SPLIT(%x) {Axis = 0} : (!square) -> (!weave.tensor<[1, 4] float32>, !weave.tensor<[3, 4] float32>)
  return
}
