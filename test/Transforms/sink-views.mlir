// RUN: opweave-opt %s --sink-views | FileCheck %s --implicit-check-not=weave.transpose

!first = !weave.tensor<[1, 4, 6] float32>
!last = !weave.tensor<[1, 6, 4] float32>
!filter = !weave.tensor<[1, 4, 4, 1] float32>
!lastBias = !weave.tensor<[1, 1, 4] float32>

// CHECK-LABEL: @transposes_cancel_across_an_epilogue
// CHECK: %[[FIRST:.*]] = weave.conv
// CHECK: %[[BIAS:.*]] = weave.transpose %arg2
// CHECK-NEXT: %[[WIDE:.*]] = weave.broadcast %[[BIAS]]
// CHECK-NEXT: %[[SUM:.*]] = weave.elementwise add %[[FIRST]], %[[WIDE]]
// CHECK-NEXT: %[[ACTIVE:.*]] = weave.elementwise tanh %[[SUM]]
// CHECK-NEXT: weave.conv %[[ACTIVE]]
func.func @transposes_cancel_across_an_epilogue(%x: !first, %w: !filter, %b: !lastBias) -> !first {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.transpose %0 {permutation = array<i64: 0, 2, 1>} : (!first) -> !last
  %2 = weave.broadcast %b : (!lastBias) -> !last
  %3 = weave.elementwise add %1, %2 : (!last, !last) -> !last
  %4 = weave.elementwise tanh %3 : (!last) -> !last
  %5 = weave.transpose %4 {permutation = array<i64: 0, 2, 1>} : (!last) -> !first
  %6 = weave.conv %5, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  return %6 : !first
}

// CHECK-LABEL: @a_residual_is_turned_instead
// CHECK: %[[CONV:.*]] = weave.conv
// CHECK-NEXT: %[[OTHER:.*]] = weave.transpose %arg2
// CHECK-NEXT: %[[SUM:.*]] = weave.elementwise add %[[OTHER]], %[[CONV]]
// CHECK-NEXT: weave.transpose %[[SUM]]
func.func @a_residual_is_turned_instead(%x: !first, %w: !filter, %y: !last) -> !last {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.transpose %0 {permutation = array<i64: 0, 2, 1>} : (!first) -> !last
  %2 = weave.elementwise add %y, %1 : (!last, !last) -> !last
  return %2 : !last
}

// CHECK-LABEL: @nothing_gains_without_a_contraction
// CHECK-NEXT: weave.transpose
// CHECK-NEXT: weave.elementwise tanh
func.func @nothing_gains_without_a_contraction(%x: !first) -> !last {
  %0 = weave.transpose %x {permutation = array<i64: 0, 2, 1>} : (!first) -> !last
  %1 = weave.elementwise tanh %0 : (!last) -> !last
  return %1 : !last
}

// CHECK-LABEL: @a_view_that_is_needed_anyway_stays
// CHECK: %[[TURNED:.*]] = weave.transpose
// CHECK-NEXT: weave.elementwise tanh %[[TURNED]]
func.func @a_view_that_is_needed_anyway_stays(%x: !first, %w: !filter) -> (!last, !lastBias) {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.transpose %0 {permutation = array<i64: 0, 2, 1>} : (!first) -> !last
  %2 = weave.elementwise tanh %1 : (!last) -> !last
  %3 = weave.reduce max %1 {axes = array<i64: 1>} : (!last) -> !lastBias
  return %2, %3 : !last, !lastBias
}

// The bias repeats every 4 elements, which is along no axis of the convolution.
// CHECK-LABEL: @a_reshape_across_channels_stays
// CHECK: %[[VIEW:.*]] = weave.reshape
// CHECK: weave.elementwise add %[[VIEW]]
func.func @a_reshape_across_channels_stays(%x: !first, %w: !filter, %b: !lastBias) -> !last {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.reshape %0 : (!first) -> !last
  %2 = weave.broadcast %b : (!lastBias) -> !last
  %3 = weave.elementwise add %1, %2 : (!last, !last) -> !last
  return %3 : !last
}

!wideLast = !weave.tensor<[1, 6, 8] float32>

// CHECK-LABEL: @a_concat_changes_its_axis
// CHECK: %[[CONV:.*]] = weave.conv
// CHECK-NEXT: %[[OTHER:.*]] = weave.transpose %arg2
// CHECK-NEXT: %[[JOINED:.*]] = weave.concat %[[CONV]], %[[OTHER]] {axis = 1
// CHECK-NEXT: weave.transpose %[[JOINED]]
func.func @a_concat_changes_its_axis(%x: !first, %w: !filter, %y: !last) -> !wideLast {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.transpose %0 {permutation = array<i64: 0, 2, 1>} : (!first) -> !last
  %2 = weave.concat %1, %y {axis = 2} : (!last, !last) -> !wideLast
  return %2 : !wideLast
}

// CHECK-LABEL: @a_concat_cannot_pass_a_reshape
// CHECK: %[[VIEW:.*]] = weave.reshape
// CHECK-NEXT: weave.concat %[[VIEW]], %arg2 {axis = 2
func.func @a_concat_cannot_pass_a_reshape(%x: !first, %w: !filter, %y: !last) -> !wideLast {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.reshape %0 : (!first) -> !last
  %2 = weave.concat %1, %y {axis = 2} : (!last, !last) -> !wideLast
  return %2 : !wideLast
}

!scalar = !weave.tensor<[] float32>
!cube = !weave.tensor<[2, 3, 4] float32>
!rolled = !weave.tensor<[3, 4, 2] float32>
!padded = !weave.tensor<[4, 6, 2] float32>

// CHECK-LABEL: @a_pad_changes_its_axes
// CHECK-NEXT: %[[PAD:.*]] = weave.pad %arg0, %arg1 {after = #weave.dims<[0, 0, 2]>, before = #weave.dims<[0, 1, 0]>}
// CHECK-NEXT: weave.transpose %[[PAD]] {permutation = array<i64: 1, 2, 0>}
func.func @a_pad_changes_its_axes(%x: !cube, %fill: !scalar) -> !padded {
  %0 = weave.transpose %x {permutation = array<i64: 1, 2, 0>} : (!cube) -> !rolled
  %1 = weave.pad %0, %fill {before = #weave.dims<[1, 0, 0]>, after = #weave.dims<[0, 2, 0]>} : (!rolled, !scalar) -> !padded
  return %1 : !padded
}

!flat = !weave.tensor<[1, 24] float32>
!dense = !weave.tensor<[24, 5] float32>
!scores = !weave.tensor<[1, 5] float32>

// CHECK-LABEL: @a_classifier_flattens_channels_last
// CHECK: %[[CONV:.*]] = weave.conv
// CHECK: weave.transpose {{.*}} -> !weave.tensor<[6, 4, 5] float32>
// CHECK: weave.transpose %[[CONV]] {permutation = array<i64: 0, 2, 1>}
// CHECK: weave.matmul
func.func @a_classifier_flattens_channels_last(%x: !first, %w: !filter) -> !scores {
  %dense = weave.constant dense<1.0> : tensor<24x5xf32> -> !dense
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.reshape %0 : (!first) -> !flat
  %2 = weave.matmul %1, %dense : (!flat, !dense) -> !scores
  return %2 : !scores
}

// CHECK-LABEL: @but_not_with_weights_from_outside
// CHECK: weave.matmul
func.func @but_not_with_weights_from_outside(%x: !first, %w: !filter, %dense: !dense) -> !scores {
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.reshape %0 : (!first) -> !flat
  %2 = weave.matmul %1, %dense : (!flat, !dense) -> !scores
  return %2 : !scores
}

// CHECK-LABEL: @nor_with_shared_weights
// CHECK: weave.matmul
func.func @nor_with_shared_weights(%x: !first, %w: !filter, %y: !flat) -> (!scores, !scores) {
  %dense = weave.constant dense<1.0> : tensor<24x5xf32> -> !dense
  %0 = weave.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, before = #weave.dims<[0]>, after = #weave.dims<[0]>} : (!first, !filter) -> !first
  %1 = weave.reshape %0 : (!first) -> !flat
  %2 = weave.matmul %1, %dense : (!flat, !dense) -> !scores
  %3 = weave.matmul %y, %dense : (!flat, !dense) -> !scores
  return %2, %3 : !scores, !scores
}

!planes = !weave.tensor<[2, 9] float32>
!turned = !weave.tensor<[9, 2] float32>

// CHECK-LABEL: @a_few_planes_are_mixed_where_they_lie
// CHECK: weave.transpose
// CHECK-COUNT-2: weave.elementwise mul
// CHECK: %[[SUM:.*]] = weave.elementwise add
// CHECK-NOT: weave.matmul
// CHECK: return %[[SUM]]
func.func @a_few_planes_are_mixed_where_they_lie(%x: !planes, %w: !weave.tensor<[2, 2] float32>) -> !turned {
  %0 = weave.transpose %x {permutation = array<i64: 1, 0>} : (!planes) -> !turned
  %1 = weave.matmul %0, %w : (!turned, !weave.tensor<[2, 2] float32>) -> !turned
  return %1 : !turned
}

// CHECK-LABEL: @but_not_into_many
// CHECK: weave.transpose
// CHECK: weave.matmul
func.func @but_not_into_many(%x: !planes, %w: !planes) -> !weave.tensor<[9, 9] float32> {
  %0 = weave.transpose %x {permutation = array<i64: 1, 0>} : (!planes) -> !turned
  %1 = weave.matmul %0, %w : (!turned, !planes) -> !weave.tensor<[9, 9] float32>
  return %1 : !weave.tensor<[9, 9] float32>
}
