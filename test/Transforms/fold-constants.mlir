// RUN: opweave-opt %s --fold-constants | FileCheck %s

!row = !weave.tensor<[1, 3] int32>
!matrix = !weave.tensor<[2, 3] int32>

// CHECK-LABEL: @folds_up_to_the_inputs
// CHECK-NEXT: %[[FOLDED:.*]] = weave.constant dense<{{\[\[}}-1, -4, -9]]>
// CHECK-NEXT: weave.elementwise add %arg0, %[[FOLDED]]
func.func @folds_up_to_the_inputs(%x: !row) -> !row {
  %0 = weave.constant dense<[[1, 2, 3]]> : tensor<1x3xsi32> -> !row
  %1 = weave.elementwise mul %0, %0 : (!row, !row) -> !row
  %2 = weave.elementwise neg %1 : (!row) -> !row
  %3 = weave.elementwise add %x, %2 : (!row, !row) -> !row
  return %3 : !row
}

// CHECK-LABEL: @keeps_a_last_broadcast
// CHECK-NEXT: %[[FOLDED:.*]] = weave.constant dense<{{\[\[}}-1, -2, -3]]>
// CHECK-NEXT: weave.broadcast %[[FOLDED]]
func.func @keeps_a_last_broadcast() -> !matrix {
  %0 = weave.constant dense<[[1, 2, 3]]> : tensor<1x3xsi32> -> !row
  %1 = weave.elementwise neg %0 : (!row) -> !row
  %2 = weave.broadcast %1 : (!row) -> !matrix
  return %2 : !matrix
}

// CHECK-LABEL: @packs_and_pads
// CHECK-NEXT: weave.constant dense<{{\[\[\[}}1, 2], [4, 5]], {{\[\[}}3, 0], [6, 0]]]> : tensor<2x2x2xsi32> -> !weave.tensor<[2, 3] int32, Ba2b>
// CHECK-NEXT: return
func.func @packs_and_pads() -> !weave.tensor<[2, 3] int32, Ba2b> {
  %0 = weave.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xsi32> -> !matrix
  %1 = weave.reorder %0 : (!matrix) -> !weave.tensor<[2, 3] int32, Ba2b>
  return %1 : !weave.tensor<[2, 3] int32, Ba2b>
}

!small = !weave.tensor<[3] int64>
!huge = !weave.tensor<[10000000] int64>
!open = !weave.tensor<["n"] int64>

// CHECK-LABEL: @keeps_what_is_huge_or_symbolic
// CHECK-NEXT: weave.constant dense<[0, 1, 2]>
// CHECK-NEXT: weave.iota -> !weave.tensor<[10000000] int64>
// CHECK-NEXT: weave.iota -> !weave.tensor<["n"] int64>
func.func @keeps_what_is_huge_or_symbolic(%x: !open) -> (!small, !huge, !open) {
  %0 = weave.iota -> !small
  %1 = weave.iota -> !huge
  %2 = weave.iota -> !open
  return %0, %1, %2 : !small, !huge, !open
}
