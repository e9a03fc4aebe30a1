// RUN: opweave-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{opset 13 has no such operator}}
  %0 = onnx.Gelu(%x) {opset = 13} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{it has 2 inputs, and takes at most 1}}
  %0 = onnx.Relu(%x, %x) {opset = 13} : (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{input 'B' is missing}}
  %0 = onnx.Add(%x) {opset = 13} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>, %absent: none) {
  // expected-error @+1 {{input 'A' is missing}}
  %0 = onnx.Add(%absent, %x) {opset = 13} : (none, !weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{it has 2 outputs, and takes at most 1}}
  %0:2 = onnx.Relu(%x) {opset = 13} : (!weave.tensor<[4] float32>) -> (!weave.untyped, !weave.untyped)
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] int32>) {
  // expected-error @+1 {{input 'X' is int32, and must be one of:}}
  %0 = onnx.Relu(%x) {opset = 13} : (!weave.tensor<[4] int32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>, %y: !weave.tensor<[4] int32>) {
  // expected-error @+1 {{input 'B' is int32, and must be float32 like the input before it}}
  %0 = onnx.Add(%x, %y) {opset = 13} : (!weave.tensor<[4] float32>, !weave.tensor<[4] int32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{it has no attribute 'axes' in this opset}}
  %0 = onnx.Squeeze(%x) {axes = array<i64: 0>, opset = 13} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{attribute 'axis' is missing}}
  %0 = onnx.Concat(%x, %x) {opset = 13} : (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{attribute 'axis' failed to satisfy constraint}}
  %0 = onnx.Softmax(%x) {axis = 1.0, opset = 13} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}
