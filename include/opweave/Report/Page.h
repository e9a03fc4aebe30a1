#pragma once

#include "opweave/Report/Facts.h"

namespace opweave::facts {

/// One HTML file that needs no other. `model` must have its graph.
std::string toPage(const Model &model);

} // namespace opweave::facts
