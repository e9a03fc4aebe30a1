// RUN: opweave-opt %s --split-input-file --verify-diagnostics

func.func @past_the_end(%n: !weave.tensor<[2] int64>) {
  // expected-error @below {{needs an element of an int64 tensor of fixed shape}}
  weave.measure "_size0" = %n[2] : !weave.tensor<[2] int64>
  return
}

// -----

func.func @condition(%c: !weave.tensor<[1] bool>) {
  // expected-error @below {{needs a bool scalar}}
  weave.if %c : (!weave.tensor<[1] bool>) -> () { weave.yield } else { weave.yield }
  return
}

// -----

!truth = !weave.tensor<[] bool>
func.func @branches(%c: !truth) {
  // expected-error @below {{must yield a value that fits each result}}
  %0 = weave.if %c : (!truth) -> !truth { weave.yield %c : !truth } else { weave.yield }
  return
}

// -----

!truth = !weave.tensor<[] bool>
func.func @arguments(%c: !truth) {
  // expected-error @below {{needs a bool scalar first, and a region argument that fits each state}}
  %0 = weave.loop(%c) : (!truth) -> !truth { weave.yield %c : !truth }
  return
}

// -----

!truth = !weave.tensor<[] bool>
func.func @stack(%c: !truth) {
  // expected-error @below {{must yield a value that fits each state and each stack}}
  %0:2 = weave.loop(%c) : (!truth) -> (!truth, !truth) {
  ^bb0(%on: !truth):
    weave.yield %on, %on : !truth, !truth
  }
  return
}

// -----

!truth = !weave.tensor<[] bool>
func.func @segment(%c: !truth) {
  // expected-error @below {{must hold one function of its own type}}
  weave.segment(%c) : (!truth) -> () { func.func @segment() { return } }
  return
}
