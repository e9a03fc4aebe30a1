#include "FloatMode.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/TargetParser/Triple.h"

namespace opweave::cpu {
namespace {

using mlir::Value;

/// Each sequence has the address of three words: the new mode, and room for the old state.
struct ModeCode {
  const char *enter, *leave, *constraints;
  int64_t plain, flushing;
};

constexpr ModeCode kX86{"stmxcsr 8($0)\nldmxcsr ($0)", "ldmxcsr 8($0)", "r,~{memory}", 0x1f80,
                        0x9fc0};
constexpr ModeCode kAArch64{
    "mrs x9, fpcr\nmrs x10, fpsr\nstp x9, x10, [$0, #8]\nldr x9, [$0]\nmsr fpcr, x9",
    "ldp x9, x10, [$0, #8]\nmsr fpcr, x9\nmsr fpsr, x10", "r,~{x9},~{x10},~{memory}", 0, 1 << 24};

} // namespace

void emitInFloatMode(CpuBuilder &b, const Target &target, bool flushesSubnormals,
                     llvm::function_ref<void()> body) {
  const ModeCode &code = llvm::Triple(target.triple).isX86() ? kX86 : kAArch64;
  Value words = b.stackArray(b.getI64Type(), 3);
  // All arithmetic lies between a load and a store, so it cannot move past a use of memory.
  auto run = [&](const char *assembly) {
    mlir::LLVM::InlineAsmOp::create(b, mlir::TypeRange(), words, assembly, code.constraints,
                                    /*has_side_effects=*/true, /*is_align_stack=*/false,
                                    mlir::LLVM::tailcallkind::TailCallKind::None, nullptr, nullptr);
  };
  b.store(b.emit(flushesSubnormals ? code.flushing : code.plain), words, kInt64, 0, {});
  run(code.enter);
  body();
  run(code.leave);
}

} // namespace opweave::cpu
