#pragma once

#include "opweave/Runtime/Artifact.h"

#include <memory>
#include <string>

/// A loaded artifact.
struct opweave_model { // NOLINT(readability-identifier-naming)
  explicit opweave_model(const std::string &path);

  std::unique_ptr<void, int (*)(void *)> library;
  const opweave::artifact::Descriptor *descriptor;
};
