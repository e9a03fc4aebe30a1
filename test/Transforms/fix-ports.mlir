// RUN: opweave-opt %s --fix-ports=layouts=x=nhwc:uint8,y=nChw8c --simplify --split-input-file --verify-diagnostics | FileCheck %s

!image = !weave.tensor<["n", 3, 4, 5] float32>

// CHECK-LABEL: @ports_become_the_stored_arrays
// CHECK-SAME: %arg0: !weave.tensor<["n", 4, 5, 3] uint8> {weave.name = "x"}
// CHECK-SAME: -> (!weave.tensor<["n", 1, 4, 5, 8] float32> {weave.name = "y"}, !weave.tensor<["n", 3, 4, 5] float32> {weave.name = "z"})
// CHECK: %[[PLAIN:.*]] = weave.transpose %arg0 {permutation = array<i64: 0, 3, 1, 2>}
// CHECK: %[[X:.*]] = weave.elementwise cast %[[PLAIN]]
// CHECK: %[[Z:.*]] = weave.elementwise sin %[[X]]
// CHECK: %[[PADDED:.*]] = weave.pad %[[Z]]{{.*}} -> !weave.tensor<["n", 8, 4, 5] float32>
// CHECK: %[[SPLIT:.*]] = weave.reshape %[[PADDED]]{{.*}} -> !weave.tensor<["n", 1, 8, 4, 5] float32>
// CHECK: %[[Y:.*]] = weave.transpose %[[SPLIT]] {permutation = array<i64: 0, 1, 3, 4, 2>}
// CHECK: return %[[Y]], %[[Z]]
func.func @ports_become_the_stored_arrays(%x: !image {weave.name = "x"}) -> (!image {weave.name = "y"}, !image {weave.name = "z"}) {
  %0 = weave.elementwise sin %x : (!image) -> !image
  return %0, %0 : !image, !image
}

// -----

!image = !weave.tensor<[2, 16, 4, 5] uint8>

// CHECK-LABEL: @whole_blocks_need_no_padding_and_equal_types_no_cast
// CHECK-NEXT: weave.transpose
// CHECK-NEXT: weave.reshape
// CHECK-NEXT: weave.transpose
// CHECK-NEXT: return
func.func @whole_blocks_need_no_padding_and_equal_types_no_cast(%x: !image {weave.name = "x"}) -> (!image {weave.name = "y"}) {
  return %x : !image
}

// -----

!matrix = !weave.tensor<[2, 16] float32>

// expected-error @below {{--layout x=nhwc:uint8: nhwc has 4 axes, and the tensor is float32[2, 16]}}
func.func @wrong_rank(%x: !matrix {weave.name = "x"}) -> (!matrix {weave.name = "y"}) {
  return %x : !matrix
}
