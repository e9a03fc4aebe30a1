// RUN: opweave-opt %s --split-input-file --verify-diagnostics | FileCheck %s

!shapes = !weave.tensor<[5] int64>
!floats = !weave.tensor<[3] float32>

// CHECK-LABEL: func @round_trip
// CHECK: weave.native "acme.Op" "infer_shape"[%arg0] ()
// CHECK: weave.native "acme.Op" "forward"[%{{.*}}] (%arg1)
func.func @round_trip(%shapes: !shapes, %x: !floats) -> !floats {
  %inferred = weave.native "acme.Op" "infer_shape"[%shapes] () : (!shapes) -> !shapes
  %y = weave.native "acme.Op" "forward"[%inferred] (%x) : (!shapes, !floats) -> !floats
  return %y : !floats
}

// -----

!shapes = !weave.tensor<[5] int64>

func.func @callback(%shapes: !shapes) {
  // expected-error @+1 {{must call infer_shape, forward or backward}}
  weave.native "acme.Op" "sideways"[%shapes] () : (!shapes) -> ()
  return
}

// -----

!open = !weave.tensor<["n"] int64>

func.func @shapes(%shapes: !open) {
  // expected-error @+1 {{needs its shapes as an int64 vector of fixed length}}
  weave.native "acme.Op" "forward"[%shapes] () : (!open) -> ()
  return
}

// -----

!shapes = !weave.tensor<[5] int64>

func.func @inference(%shapes: !shapes) {
  // expected-error @+1 {{must take and give only shapes}}
  weave.native "acme.Op" "infer_shape"[%shapes] () : (!shapes) -> ()
  return
}

// -----

!shapes = !weave.tensor<[5] int64>

func.func @integers(%shapes: !shapes) {
  // expected-error @+1 {{must take and give float32}}
  weave.native "acme.Op" "forward"[%shapes] (%shapes) : (!shapes, !shapes) -> ()
  return
}
