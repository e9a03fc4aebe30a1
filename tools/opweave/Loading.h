#pragma once

#include "Commands.h"
#include "opweave/Compiler/Compilation.h"
#include "opweave/Runtime/Session.h"
#include "opweave/Support/Files.h"

namespace opweave::cli {

bool isArtifact(const std::string &path);
/// Refuses an artifact.
std::unique_ptr<Compilation> openModel(const Options &options);
/// Shows progress on a terminal.
void writeArtifact(std::unique_ptr<Compilation> compilation, const std::string &path);
/// For an artifact, which they cannot change.
void refuseCompileOptions(const Options &options);
/// Compiles the model first, unless it is an artifact, and then sets `script`.
Session openSession(const Options &options, Script &script, bool usesCache);

} // namespace opweave::cli
