#include "opweave/Dialect/Constants.h"

#include "opweave/Support/Encodings.h"
#include "opweave/Support/Error.h"

#include "mlir/IR/BuiltinDialect.h"

namespace opweave::weave {
namespace {

/// MLIR never frees an attribute, so only what is worth printing and merging goes into one.
constexpr int64_t kMaxInlineElements = 64;

/// For a type of one byte.
mlir::Type encodedType(mlir::Builder &builder, ElementType type) {
  switch (type.code) {
  case OPWEAVE_FLOAT8E4M3FN:
    return builder.getType<mlir::Float8E4M3FNType>();
  case OPWEAVE_FLOAT8E4M3FNUZ:
    return builder.getType<mlir::Float8E4M3FNUZType>();
  case OPWEAVE_FLOAT8E5M2:
    return builder.getType<mlir::Float8E5M2Type>();
  case OPWEAVE_FLOAT8E5M2FNUZ:
    return builder.getType<mlir::Float8E5M2FNUZType>();
  case OPWEAVE_FLOAT8E8M0:
    return builder.getType<mlir::Float8E8M0FNUType>();
  case OPWEAVE_FLOAT6E2M3:
    return builder.getType<mlir::Float6E2M3FNType>();
  case OPWEAVE_FLOAT6E3M2:
    return builder.getType<mlir::Float6E3M2FNType>();
  case OPWEAVE_FLOAT4E2M1:
    return builder.getType<mlir::Float4E2M1FNType>();
  default:
    return builder.getIntegerType(bitsOf(type), encodingOf(type).isSigned);
  }
}

mlir::Type storageType(mlir::MLIRContext *context, ElementType type) {
  mlir::Builder builder(context);
  if (type == kFloat16)
    return builder.getF16Type();
  if (type == kBFloat16)
    return builder.getBF16Type();
  if (type.isEncoded())
    return encodedType(builder, type);
  if (type.isFloat())
    return type == kFloat32 ? builder.getF32Type() : mlir::Type(builder.getF64Type());
  if (type.isBool())
    return builder.getI8Type();
  return builder.getIntegerType(type.bytes * 8, type.isSigned());
}

/// Given a name that is taken, MLIR would count up from 1 until it found a free one.
std::string newBlobName(mlir::MLIRContext *context) {
  size_t count = 0;
  mlir::DenseResourceElementsHandle::getManagerInterface(context).getBlobManager().getBlobMap(
      [&](const auto &blobs) { count = blobs.size(); });
  return fmt::format("weights_{}", count);
}

} // namespace

mlir::ElementsAttr toAttribute(mlir::MLIRContext *context, const HostTensor &tensor) {
  auto type = mlir::RankedTensorType::get(tensor.shape(), storageType(context, tensor.type()));
  llvm::ArrayRef<char> bytes(tensor.data(), tensor.byteCount());
  if (tensor.size() <= kMaxInlineElements)
    return mlir::DenseElementsAttr::getFromRawBuffer(type, bytes);
  mlir::AsmResourceBlob blob(
      bytes, tensor.type().bytes, [owner = tensor](void *, size_t, size_t) {},
      /*dataIsMutable=*/false);
  return mlir::DenseResourceElementsAttr::get(type, newBlobName(context), std::move(blob));
}

HostTensor fromAttribute(mlir::ElementsAttr attribute) {
  const auto *element = llvm::find_if(kElementTypes, [&](ElementType type) {
    return storageType(attribute.getContext(), type) == attribute.getElementType();
  });
  auto dense = llvm::dyn_cast<mlir::DenseElementsAttr>(attribute);
  auto resource = llvm::dyn_cast<mlir::DenseResourceElementsAttr>(attribute);
  if (element == kElementTypes.end() || (!dense && !resource))
    fail("a constant must be dense, and of floats or of integers that state their sign");
  std::vector<int64_t> shape = attribute.getShapedType().getShape();
  llvm::ArrayRef<char> bytes = dense ? dense.getRawData() : resource.getData();
  if (dense && dense.isSplat()) {
    HostTensor filled(*element, shape);
    for (int64_t i = 0; i < filled.size(); ++i)
      llvm::copy(bytes, filled.data() + i * element->bytes);
    return filled;
  }
  if (std::ssize(bytes) != checkedByteCount(*element, shape))
    fail("a constant's blob is missing or of the wrong size");
  return {*element, shape, bytes.data(), nullptr};
}

ConstantOp createConstant(mlir::OpBuilder &builder, mlir::Location location,
                          const HostTensor &tensor) {
  Shape shape(tensor.shape().begin(), tensor.shape().end());
  return ConstantOp::create(builder, location,
                            TensorType::of(builder.getContext(), shape, tensor.type()),
                            toAttribute(builder.getContext(), tensor));
}

void releaseBlob(mlir::ElementsAttr attribute) {
  if (auto resource = llvm::dyn_cast<mlir::DenseResourceElementsAttr>(attribute))
    resource.getRawHandle().getResource()->setBlob({});
}

} // namespace opweave::weave
