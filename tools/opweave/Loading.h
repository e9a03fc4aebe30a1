#pragma once

#include "Commands.h"
#include "opweave/Compiler/Compilation.h"
#include "opweave/Runtime/Session.h"
#include "opweave/Support/Files.h"

namespace opweave::cli {

/// The operators of all plugins.
std::vector<opweave_operator> loadPlugins(const Options &options);

CompileOptions resolveOptions(const Options &options);
bool isArtifact(const std::string &path);
/// Refuses an artifact.
std::unique_ptr<Compilation> openModel(const Options &options);
/// Shows on a terminal how far the passes have come, and then how far `write` has.
void withProgress(Compilation &compilation, llvm::function_ref<void(const cpu::Progress &)> write);
void writeArtifact(std::unique_ptr<Compilation> compilation, const std::string &path);
/// For an artifact, which they cannot change.
void refuseCompileOptions(const Options &options);
/// Compiles the model first, unless it is an artifact, and then sets `script`.
Session openSession(const Options &options, Script &script, bool usesCache);

} // namespace opweave::cli
