#pragma once

#include "ModelBuilder.h"
#include "opweave/Support/Json.h"

namespace opweave {

inline constexpr const char *kGraphVersionKey = "opweave_graph";

void readOnnx(ModelBuilder &model, llvm::StringRef bytes);
void readJsonGraph(ModelBuilder &model, const Json &root);
void readDxDispatch(ModelBuilder &model, const Json &root, Script &script);

} // namespace opweave
