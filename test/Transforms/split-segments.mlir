// RUN: opweave-opt %s --split-segments --split-input-file | FileCheck %s

!vector = !weave.tensor<[4] float32>
!sizes = !weave.tensor<[1] int64>
!open = !weave.tensor<["_size0"] int64>

// Only what the measurement needs runs before it. The negation waits for its reader.
// CHECK-LABEL: func @waits
// CHECK-NEXT: %[[SIZES:.*]] = weave.segment(%arg1)
// CHECK-NOT: neg
// CHECK: weave.elementwise abs
// CHECK: weave.measure "_size0" = %[[SIZES]][0]
// CHECK-NEXT: weave.segment(%arg0)
// CHECK: weave.elementwise neg
// CHECK: weave.iota
func.func @waits(%x: !vector, %n: !sizes) -> (!vector, !open) {
  %0 = weave.elementwise neg %x : (!vector) -> !vector
  %1 = weave.elementwise abs %n : (!sizes) -> !sizes
  weave.measure "_size0" = %1[0] : !sizes
  %2 = weave.iota -> !open
  return %0, %2 : !vector, !open
}

// -----

!vector = !weave.tensor<[4] float32>
!matrix = !weave.tensor<[2, 2] float32>
!truth = !weave.tensor<[] bool>

// A captured value is computed once, and a view of it is copied into its reader's segment.
// CHECK-LABEL: func @captures
// CHECK-NEXT: %[[SHARED:.*]] = weave.segment(%arg0)
// CHECK: weave.elementwise exp
// CHECK-NOT: reshape
// CHECK: weave.if %arg1
// CHECK-NEXT: weave.segment(%[[SHARED]])
// CHECK: weave.reshape
// CHECK: weave.elementwise neg
// CHECK: } else {
// CHECK-NEXT: weave.segment(%[[SHARED]])
// CHECK: weave.reshape
func.func @captures(%x: !vector, %c: !truth) -> !matrix {
  %0 = weave.elementwise exp %x : (!vector) -> !vector
  %1 = weave.reshape %0 : (!vector) -> !matrix
  %2 = weave.if %c : (!truth) -> !matrix {
    %3 = weave.elementwise neg %1 : (!matrix) -> !matrix
    weave.yield %3 : !matrix
  } else {
    weave.yield %1 : !matrix
  }
  return %2 : !matrix
}

// -----

!vector = !weave.tensor<[4] float32>
!truth = !weave.tensor<[] bool>

// A loop overwrites its states, so each starts as a copy of its own.
// CHECK-LABEL: func @states
// CHECK-NEXT: %[[STATES:.*]]:3 = weave.segment(%arg1, %arg0)
// CHECK: weave.loop(%[[STATES]]#0, %[[STATES]]#1, %[[STATES]]#2)
func.func @states(%x: !vector, %c: !truth) -> !vector {
  %0:3 = weave.loop(%c, %x, %x) : (!truth, !vector, !vector) -> (!truth, !vector, !vector) {
  ^bb0(%on: !truth, %a: !vector, %b: !vector):
    weave.yield %on, %b, %a : !truth, !vector, !vector
  }
  return %0#1 : !vector
}

// -----

!vector = !weave.tensor<[4] float32>

// CHECK-LABEL: func @no_control_flow
// CHECK-NEXT: weave.elementwise exp
func.func @no_control_flow(%x: !vector) -> !vector {
  %0 = weave.elementwise exp %x : (!vector) -> !vector
  return %0 : !vector
}
