// RUN: opweave-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{'real' is not an element type}}
func.func private @f(!weave.tensor<[4] real>)

// -----

// expected-error @+1 {{'n +' is not a valid size}}
func.func private @f(!weave.tensor<["n +"] float32>)

// -----

// expected-error @+1 {{the layout ba is not of rank 1}}
func.func private @f(!weave.tensor<[4] float32, ba>)

// -----

// expected-error @+1 {{'ab8b' is not a layout}}
func.func private @f(!weave.tensor<[4, 4] float32, ab8b>)

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{the result must be a row-major float32[4]}}
  %0 = weave.elementwise neg %x : (!weave.tensor<[4] float32>) -> !weave.tensor<[5] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[2, 3] float32>) {
  // expected-error @+1 {{the result must be a row-major float32[2, 3]}}
  %0 = weave.elementwise neg %x : (!weave.tensor<[2, 3] float32>) -> !weave.tensor<[2, 3] float32, ba>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{a value of float32[4] does not store float32[4]}}
  %0 = weave.constant dense<1.0> : tensor<4xf32> -> !weave.tensor<[4] float32, A8a>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{integers that state their sign}}
  %0 = weave.constant dense<1> : tensor<4xi32> -> !weave.tensor<[4] int32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{it needs 1 axes, and has 2}}
  %0 = weave.iota -> !weave.tensor<[2, 3] int64>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{it needs 2 operands, and has 1}}
  %0 = weave.elementwise add %x : (!weave.tensor<[4] float32>) -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>, %y: !weave.tensor<[1] float32>) {
  // expected-error @+1 {{cannot combine float32[4] with float32[1]: the shapes differ}}
  %0 = weave.elementwise add %x, %y : (!weave.tensor<[4] float32>, !weave.tensor<[1] float32>) -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>, %y: !weave.tensor<[4] int32>) {
  // expected-error @+1 {{the element types differ}}
  %0 = weave.elementwise add %x, %y : (!weave.tensor<[4] float32>, !weave.tensor<[4] int32>) -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{the condition must be bool}}
  %0 = weave.elementwise select %x, %x, %x : (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>, !weave.tensor<[4] float32>) -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] int32>) {
  // expected-error @+1 {{exp does not take int32}}
  %0 = weave.elementwise exp %x : (!weave.tensor<[4] int32>) -> !weave.tensor<[4] int32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{cannot reshape float32[4] to [2, 3]}}
  %0 = weave.reshape %x : (!weave.tensor<[4] float32>) -> !weave.tensor<[2, 3] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[2, 3] float32>) {
  // expected-error @+1 {{[0, 0] is not an order of the axes of float32[2, 3]}}
  %0 = weave.transpose %x {permutation = array<i64: 0, 0>} : (!weave.tensor<[2, 3] float32>) -> !weave.tensor<[2, 3] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{cannot broadcast float32[4] to [8]}}
  %0 = weave.broadcast %x : (!weave.tensor<[4] float32>) -> !weave.tensor<[8] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{the slice reaches outside float32[4]}}
  %0 = weave.slice %x {starts = #weave.dims<[2]>, steps = array<i64: 2>} : (!weave.tensor<[4] float32>) -> !weave.tensor<[2] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{the fill must be a scalar of float32}}
  %0 = weave.pad %x, %x {before = #weave.dims<[1]>, after = #weave.dims<[0]>} : (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>) -> !weave.tensor<[5] float32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{it needs an operand}}
  %0 = weave.concat {axis = 0} : () -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>, %y: !weave.tensor<[2, 3] float32>) {
  // expected-error @+1 {{the ranks differ}}
  %0 = weave.concat %x, %y {axis = 0} : (!weave.tensor<[4] float32>, !weave.tensor<[2, 3] float32>) -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[2, 3] float32>, %y: !weave.tensor<[2, 4] float32>) {
  // expected-error @+1 {{they differ along another axis}}
  %0 = weave.concat %x, %y {axis = 0} : (!weave.tensor<[2, 3] float32>, !weave.tensor<[2, 4] float32>) -> !weave.tensor<[4, 3] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{the kernel size (2), stride (0) and dilation (1) must be positive}}
  %0 = weave.window %x {sizes = array<i64: 2>, strides = array<i64: 0>, dilations = array<i64: 1>} : (!weave.tensor<[4] float32>) -> !weave.tensor<[3, 2] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{a window of 7 does not fit into a size of 4}}
  %0 = weave.window %x {sizes = array<i64: 7>, strides = array<i64: 1>, dilations = array<i64: 1>} : (!weave.tensor<[4] float32>) -> !weave.tensor<[1, 7] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{the indices must be int64}}
  %0 = weave.gather %x, %x {axis = 0} : (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>) -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{axis 1 is out of range for float32[4]}}
  %0 = weave.reduce add %x {axes = array<i64: 1>} : (!weave.tensor<[4] float32>) -> !weave.tensor<[1] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{can reduce}}
  %0 = weave.reduce sub %x {axes = array<i64: 0>} : (!weave.tensor<[4] float32>) -> !weave.tensor<[1] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] bool>) {
  // expected-error @+1 {{add does not take bool}}
  %0 = weave.reduce add %x {axes = array<i64: 0>} : (!weave.tensor<[4] bool>) -> !weave.tensor<[1] bool>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{a matrix product needs more axes}}
  %0 = weave.matmul %x, %x : (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>) -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[2, 3] float32>) {
  // expected-error @+1 {{the inner sizes differ}}
  %0 = weave.matmul %x, %x : (!weave.tensor<[2, 3] float32>, !weave.tensor<[2, 3] float32>) -> !weave.tensor<[2, 3] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[2, 4, 4] float32>, %w: !weave.tensor<[3, 4, 4] float32>) {
  // expected-error @+1 {{the batch sizes differ}}
  %0 = weave.matmul %x, %w : (!weave.tensor<[2, 4, 4] float32>, !weave.tensor<[3, 4, 4] float32>) -> !weave.tensor<[2, 4, 4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[1, 2, 8] float32>, %w: !weave.tensor<[1, 2, 2, "k"] float32>) {
  // expected-error @+1 {{the weights need a fixed size for each spatial axis}}
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!weave.tensor<[1, 2, 8] float32>, !weave.tensor<[1, 2, 2, "k"] float32>) -> !weave.tensor<[1, 2, 8] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[1, 2, 8] float32>, %w: !weave.tensor<[1, 2, 2, 1] float32>) {
  // expected-error @+1 {{it needs 1 strides, and has 2}}
  %0 = weave.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!weave.tensor<[1, 2, 8] float32>, !weave.tensor<[1, 2, 2, 1] float32>) -> !weave.tensor<[1, 2, 8] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[1, 2, 8] float32>, %w: !weave.tensor<[2, 1, 3, 1] float32>) {
  // expected-error @+1 {{the input has 2 channels, and the weights expect 2 group(s) of 3}}
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!weave.tensor<[1, 2, 8] float32>, !weave.tensor<[2, 1, 3, 1] float32>) -> !weave.tensor<[1, 2, 8] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{needs a region argument of each input's type}}
  %0 = weave.fusion(%x) : (!weave.tensor<[4] float32>) -> !weave.tensor<[2, 3] float32> {
  ^bb0(%a: !weave.tensor<[2, 3] float32>):
    weave.yield %a : !weave.tensor<[2, 3] float32>
  }
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{must yield a value of each result's shape and element type}}
  %0 = weave.fusion(%x) : (!weave.tensor<[4] float32>) -> !weave.tensor<[2, 3] float32> {
  ^bb0(%a: !weave.tensor<[4] float32>):
    weave.yield %a : !weave.tensor<[4] float32>
  }
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{must yield a value of each result's shape and element type}}
  %0:2 = weave.fusion(%x) : (!weave.tensor<[4] float32>) -> (!weave.tensor<[4] float32>, !weave.tensor<[4] float32>) {
  ^bb0(%a: !weave.tensor<[4] float32>):
    weave.yield %a : !weave.tensor<[4] float32>
  }
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{needs an offset for each result}}
  %0 = weave.fusion(%x) at <[0, 64]> : (!weave.tensor<[4] float32>) -> !weave.tensor<[4] float32> {
  ^bb0(%a: !weave.tensor<[4] float32>):
    weave.yield %a : !weave.tensor<[4] float32>
  }
  return
}

// -----

func.func @f(%x: !weave.tensor<[1, 4, 1] float32>, %at: !weave.tensor<[4] int32>) {
  // expected-error @+1 {{the indices must be a vector of int64}}
  %0 = weave.scatter %x, %at, %x : (!weave.tensor<[1, 4, 1] float32>, !weave.tensor<[4] int32>, !weave.tensor<[1, 4, 1] float32>) -> !weave.tensor<[1, 4, 1] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[1, 4, 1] float32>, %at: !weave.tensor<[2] int64>) {
  // expected-error @+1 {{there must be an update for each index}}
  %0 = weave.scatter %x, %at, %x : (!weave.tensor<[1, 4, 1] float32>, !weave.tensor<[2] int64>, !weave.tensor<[1, 4, 1] float32>) -> !weave.tensor<[1, 4, 1] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{it needs 3 axes, and has 1}}
  %0 = weave.scan add %x : (!weave.tensor<[4] float32>) -> !weave.tensor<[4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[1, 4, 1] int32>) {
  // expected-error @+1 {{cannot take the 5 largest along axis 1 of int32[1, 4, 1]}}
  %0 = weave.sort %x : (!weave.tensor<[1, 4, 1] int32>) -> !weave.tensor<[1, 5, 1] int64>
  return
}

// -----

func.func @f(%x: !weave.tensor<[1, 4, 1] float32>) {
  // expected-error @+1 {{cannot take the 2 largest along axis 1 of float32[1, 4, 1]}}
  %0 = weave.sort %x : (!weave.tensor<[1, 4, 1] float32>) -> !weave.tensor<[1, 2, 1] int64>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>, %limit: !weave.tensor<[4] int64>) {
  // expected-error @+1 {{a limit must be int64[1]}}
  %0 = weave.reduce add %x below %limit {axes = array<i64: 0>} : (!weave.tensor<[4] float32>, !weave.tensor<[4] int64>) -> !weave.tensor<[1] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4, 4] int32>) {
  // expected-error @+1 {{it cannot widen these types}}
  %0 = weave.matmul %x, %x {widens} : (!weave.tensor<[4, 4] int32>, !weave.tensor<[4, 4] int32>) -> !weave.tensor<[4, 4] int32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[6, 6] int8>) {
  // expected-error @+1 {{a depth of 6 is not a whole number of words}}
  %0 = weave.matmul %x, %x {widens} : (!weave.tensor<[6, 6] int8>, !weave.tensor<[6, 6] int8>) -> !weave.tensor<[6, 6] int32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[1, 1, 4] float32>, %w: !weave.tensor<[1, 1, 1, 1] float32>) {
  // expected-error @+1 {{only bytes that it widens can have a fill}}
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>, fill = 1} : (!weave.tensor<[1, 1, 4] float32>, !weave.tensor<[1, 1, 1, 1] float32>) -> !weave.tensor<[1, 1, 4] float32>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{a bitcast needs numbers of one width}}
  %0 = weave.elementwise bitcast %x : (!weave.tensor<[4] float32>) -> !weave.tensor<[4] int64>
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float16>) {
  // expected-error @+1 {{exp does not take float16}}
  %0 = weave.elementwise exp %x : (!weave.tensor<[4] float16>) -> !weave.tensor<[4] float16>
  return
}
