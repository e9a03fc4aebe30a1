// RUN: opweave-opt --split-reductions %s | FileCheck %s

// The last part is filled up with the identity.
// CHECK-LABEL: @one_long_row
// CHECK: weave.constant dense<0xFF800000>
// CHECK: weave.pad {{.*}} -> !weave.tensor<[1015808] float32>
// CHECK: weave.reduce max {{.*}} (!weave.tensor<[62, 16384] float32>) -> !weave.tensor<[62, 1] float32>
// CHECK: weave.reduce max {{.*}} -> !weave.tensor<[1, 1] float32>
func.func @one_long_row(%x: !weave.tensor<[1000003] float32>) -> !weave.tensor<[1] float32> {
  %0 = weave.reduce max %x {axes = array<i64: 0>} : (!weave.tensor<[1000003] float32>) -> !weave.tensor<[1] float32>
  return %0 : !weave.tensor<[1] float32>
}

// CHECK-LABEL: @a_part_takes_whole_inner_axes
// CHECK-NOT: weave.pad
// CHECK: weave.reduce add {{.*}} (!weave.tensor<[3, 64, 16, 1024] float32>) -> !weave.tensor<[3, 64, 1, 1] float32>
// CHECK: weave.reduce add {{.*}} -> !weave.tensor<[3, 1, 1, 1] float32>
func.func @a_part_takes_whole_inner_axes(%x: !weave.tensor<[3, 1024, 1024] float32>) -> !weave.tensor<[3, 1, 1] float32> {
  %0 = weave.reduce add %x {axes = array<i64: 1, 2>} : (!weave.tensor<[3, 1024, 1024] float32>) -> !weave.tensor<[3, 1, 1] float32>
  return %0 : !weave.tensor<[3, 1, 1] float32>
}

// CHECK-LABEL: @many_rows_and_short_rows_stay
// CHECK-COUNT-2: weave.reduce
// CHECK-NEXT: return
func.func @many_rows_and_short_rows_stay(%x: !weave.tensor<[128, 1000000] float32>, %y: !weave.tensor<[50000] float32>) -> (!weave.tensor<[128, 1] float32>, !weave.tensor<[1] float32>) {
  %0 = weave.reduce add %x {axes = array<i64: 1>} : (!weave.tensor<[128, 1000000] float32>) -> !weave.tensor<[128, 1] float32>
  %1 = weave.reduce add %y {axes = array<i64: 0>} : (!weave.tensor<[50000] float32>) -> !weave.tensor<[1] float32>
  return %0, %1 : !weave.tensor<[128, 1] float32>, !weave.tensor<[1] float32>
}
