#pragma once

#include "opweave/Dialect/Weave.h"
#include "opweave/Support/HostTensor.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace opweave::weave {

/// Small tensors are copied into the attribute. Large ones become a blob that shares their memory.
mlir::ElementsAttr toAttribute(mlir::MLIRContext *context, const HostTensor &tensor);
/// Views the attribute's memory. Signless i8 stands for bool.
HostTensor fromAttribute(mlir::ElementsAttr attribute);

/// A row-major constant.
ConstantOp createConstant(mlir::OpBuilder &builder, mlir::Location location,
                          const HostTensor &tensor);

/// Frees the blob behind `attribute`, if it has one. No op may use it afterwards.
void releaseBlob(mlir::ElementsAttr attribute);

} // namespace opweave::weave
