// RUN: opweave-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{input 'BTensor' is missing}}
  %0 = dml.ELEMENT_WISE_ADD(%x) : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{it has 2 inputs, and takes at most 1}}
  %0 = dml.ACTIVATION_RELU(%x, %x) : (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{attribute 'Alpha' is missing}}
  %0 = dml.ACTIVATION_ELU(%x) : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{did you mean 'Alpha'?}}
  %0 = dml.ACTIVATION_ELU(%x) {Alhpa = 1.0} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{attribute 'Axis' must be of type uint}}
  %0 = dml.JOIN(%x) {Axis = -1} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{'TOTAL' is not one of: ARGMAX}}
  %0 = dml.REDUCE(%x) {Function = #weave.case<"TOTAL">, Axes = array<i64: 0>} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{attribute 'Bias' is missing}}
  %0 = dml.ELEMENT_WISE_ABS(%x) {ScaleBias = {Scale = 2.0}} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{attribute 'Value' must be of type DML_SCALAR_UNION}}
  %0 = dml.FILL_VALUE_CONSTANT() {ValueDataType = #weave.case<"INT8">, Value = {Int8 = 1, Int16 = 1}} : () -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{did you mean 'ACTIVATION_RELU'?}}
  %0 = dml.ELEMENT_WISE_ADD1(%x, %x) {FusedActivation = {weave.op = "ACTIVATION_RELLU"}} : (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>) -> !weave.untyped
  return
}
