// RUN: opweave-opt %s --pack-codes=cpu=znver4 --fold-constants | FileCheck %s
// RUN: opweave-opt %s --pack-codes=cpu=znver4 --fuse --fuse-decoders | FileCheck %s --check-prefix=FUSED
// RUN: opweave-opt %s --pack-codes=cpu=haswell --fuse --fuse-decoders | FileCheck %s --check-prefix=NO-DOT

!codes = !weave.tensor<[8, 1] int8>
!weights = !weave.tensor<[8, 1] float32>
!scale = !weave.tensor<[1, 1] float32>
!rows = !weave.tensor<[3, 8] float32>
!result = !weave.tensor<[3, 1] float32>

// The codes need four bits. The first four lie in the bytes' low halves: 0x4f372615.
// CHECK-LABEL: @matmul
// CHECK: %[[WORDS:.*]] = weave.constant dense<1329014293>
// CHECK: %[[WEIGHTS:.*]] = weave.fusion(%[[WORDS]]
// CHECK: weave.decodes = array<i64: 4, 8>
// CHECK: weave.matmul %arg0, %[[WEIGHTS]]
// FUSED-LABEL: @matmul
// FUSED: weave.fusion
// FUSED-NOT: weave.fusion
// FUSED: %[[DECODED:.*]] = weave.elementwise mul {{.*}}weave.decodes
// FUSED-NEXT: weave.matmul %{{.*}}, %[[DECODED]] :
func.func @matmul(%x: !rows) -> !result {
  %codes = weave.constant dense<[[5], [6], [7], [-1], [1], [2], [3], [4]]> : tensor<8x1xsi8> -> !codes
  %scale = weave.constant dense<0.5> : tensor<1x1xf32> -> !scale
  %0 = weave.elementwise cast %codes : (!codes) -> !weights
  %1 = weave.broadcast %scale : (!scale) -> !weights
  %2 = weave.elementwise mul %0, %1 : (!weights, !weights) -> !weights
  %3 = weave.matmul %x, %2 : (!rows, !weights) -> !result
  return %3 : !result
}

!bytes = !weave.tensor<[3, 1, 8] int8>
!blocks = !weave.tensor<[3, 1, 8] float32>
!scales = !weave.tensor<[3, 1, 1] float32>

// FUSED-LABEL: @input_in_blocks
// FUSED: weave.reduce add
// FUSED: weave.matmul {{.*}} {weave.input_sums = 4 : i64}
// NO-DOT-LABEL: @input_in_blocks
// NO-DOT-NOT: weave.input_sums
func.func @input_in_blocks(%bytes: !bytes, %scales: !scales) -> !result {
  %codes = weave.constant dense<[[5], [6], [7], [-1], [1], [2], [3], [4]]> : tensor<8x1xsi8> -> !codes
  %scale = weave.constant dense<0.5> : tensor<1x1xf32> -> !scale
  %0 = weave.elementwise cast %codes : (!codes) -> !weights
  %1 = weave.broadcast %scale : (!scale) -> !weights
  %2 = weave.elementwise mul %0, %1 : (!weights, !weights) -> !weights
  %3 = weave.elementwise cast %bytes : (!bytes) -> !blocks
  %4 = weave.broadcast %scales : (!scales) -> !blocks
  %5 = weave.elementwise mul %3, %4 : (!blocks, !blocks) -> !blocks
  %x = weave.reshape %5 : (!blocks) -> !rows
  %6 = weave.matmul %x, %2 : (!rows, !weights) -> !result
  return %6 : !result
}

!table = !weave.tensor<[2, 4] float32>
!ids = !weave.tensor<[2] int64>

// CHECK-LABEL: @lookup
// CHECK: weave.gather {{.*}} -> !weave.tensor<[2, 1] int32>
// CHECK: weave.elementwise shiftright
func.func @lookup(%ids: !ids) -> !table {
  %codes = weave.constant dense<[[1, 2, 3, 4], [5, 6, 7, 99]]> : tensor<2x4xsi8> -> !weave.tensor<[2, 4] int8>
  %scale = weave.constant dense<0.5> : tensor<1x1xf32> -> !scale
  %0 = weave.elementwise cast %codes : (!weave.tensor<[2, 4] int8>) -> !table
  %1 = weave.broadcast %scale : (!scale) -> !table
  %2 = weave.elementwise mul %0, %1 : (!table, !table) -> !table
  %3 = weave.gather %2, %ids {axis = 0} : (!table, !ids) -> !table
  return %3 : !table
}

// CHECK-LABEL: @codes_that_arrive_at_run_time
// CHECK-NOT: weave.fusion
func.func @codes_that_arrive_at_run_time(%x: !rows, %codes: !codes) -> !result {
  %scale = weave.constant dense<0.5> : tensor<1x1xf32> -> !scale
  %0 = weave.elementwise cast %codes : (!codes) -> !weights
  %1 = weave.broadcast %scale : (!scale) -> !weights
  %2 = weave.elementwise mul %0, %1 : (!weights, !weights) -> !weights
  %3 = weave.matmul %x, %2 : (!rows, !weights) -> !result
  return %3 : !result
}
