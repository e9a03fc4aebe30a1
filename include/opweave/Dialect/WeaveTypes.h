#pragma once

#include "opweave/Support/ElementType.h"
#include "opweave/Support/Layout.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/Value.h"

#include "weave.dialect-decls.inc"
#include "weave.enum-decls.inc"
#define GET_TYPEDEF_CLASSES
#include "weave.typedef-decls.inc"
#define GET_ATTRDEF_CLASSES
#include "weave.attrdef-decls.inc"

namespace opweave::weave {

inline TensorType typeOf(mlir::Value value) { return llvm::cast<TensorType>(value.getType()); }
inline const Shape &shapeOf(mlir::Value value) { return typeOf(value).getShape(); }

} // namespace opweave::weave
