#pragma once

#include "ModelBuilder.h"
#include "opweave/Support/Json.h"

#include "llvm/Support/MemoryBuffer.h"

namespace opweave {

inline constexpr const char *kGraphVersionKey = "opweave_graph";

void readOnnx(ModelBuilder &model, llvm::StringRef bytes);
/// The weights go on viewing `contents`.
void readTflite(ModelBuilder &model, std::shared_ptr<const llvm::MemoryBuffer> contents);
void readJsonGraph(ModelBuilder &model, const Json &root);
void readDxDispatch(ModelBuilder &model, const Json &root, Script &script);

} // namespace opweave
