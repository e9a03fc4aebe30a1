// RUN: opweave-opt --fuse --assign-layouts=cpu=skylake-avx512 %s | FileCheck %s

!planes = !weave.tensor<[128, 3136] float32>
!pixels = !weave.tensor<[3136, 128] float32>
!positions = !weave.tensor<[4000] int64>
!found = !weave.tensor<[4000, 128] float32>
!result = !weave.tensor<[128, 4000] float32>

// In the layout `ba` the table would need no copy, but each lookup would read 128 cache lines.
// CHECK: weave.fusion(%arg0) {{.*}} -> !weave.tensor<[3136, 128] float32> {
func.func @a_table_made_for_lookups_keeps_its_rows(%x: !planes, %at: !positions) -> !result {
  %0 = weave.transpose %x {permutation = array<i64: 1, 0>} : (!planes) -> !pixels
  %1 = weave.reorder %0 : (!pixels) -> !pixels
  %2 = weave.gather %1, %at {axis = 0} : (!pixels, !positions) -> !found
  %3 = weave.transpose %2 {permutation = array<i64: 1, 0>} : (!found) -> !result
  return %3 : !result
}
