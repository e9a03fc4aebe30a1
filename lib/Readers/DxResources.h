#pragma once

#include "opweave/Dialect/JsonNodes.h"
#include "opweave/Operators/Library.h"

/// The parts of a DxDispatch model that describe memory.
namespace opweave::dx {

struct InitialValues {
  /// Flat, and as long as the resource apart from the padding to 4 bytes.
  HostTensor elements;
  int64_t sizeInBytes;
};

InitialValues readInitialValues(const Json &resource, const front::AttributeReader &enums,
                                const std::string &model);

struct TensorDesc {
  Json source;
  ElementType type;
  ops::Placement placement;
  bool isOwned = false;

  Shape shape() const { return {placement.sizes.begin(), placement.sizes.end()}; }
};

TensorDesc readTensorDesc(const Json &tensor, const front::AttributeReader &enums);

/// The member `key` is optional, and one value of the enum or a list of them.
bool hasFlag(const Json &object, const std::string &key, const std::string &enumName,
             const std::string &flag, const front::AttributeReader &enums);

} // namespace opweave::dx
