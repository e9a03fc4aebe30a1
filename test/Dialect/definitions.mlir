// DEFINE: %{opt} = opweave-opt %s --split-input-file --definitions %S/Inputs/acme.json
// RUN: %{opt} --verify-diagnostics | FileCheck %s
// RUN: %{opt} --verify-diagnostics --lower-front | FileCheck %s --check-prefix=LOWERED
// RUN: not opweave-opt %s --definitions %t.absent 2>&1 | FileCheck %s --check-prefix=ABSENT

// ABSENT: opweave-opt: error: {{.*}}.absent

// CHECK: acme.Wave(%arg0) {height = 3.000000e+00 : f64} : (!weave.tensor<[4] float32>) -> !weave.untyped
// LOWERED-DAG: weave.constant dense<3.000000e+00>
// LOWERED-DAG: weave.elementwise sin %arg0
// LOWERED: weave.elementwise mul
func.func @f(%x: !weave.tensor<[4] float32>) -> !weave.untyped {
  %0 = acme.Wave(%x) {height = 3.0} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return %0 : !weave.untyped
}

// -----

func.func @f(%x: !weave.tensor<[4] int8>) {
  // expected-error @+1 {{input 'x' is int8, and must be one of: float32}}
  %0 = acme.Wave(%x) : (!weave.tensor<[4] int8>) -> !weave.untyped
  return
}

// -----

func.func @f(%x: !weave.tensor<[4] float32>) {
  // expected-error @+1 {{did you mean 'height'?}}
  %0 = acme.Wave(%x) {hieght = 3.0} : (!weave.tensor<[4] float32>) -> !weave.untyped
  return
}
