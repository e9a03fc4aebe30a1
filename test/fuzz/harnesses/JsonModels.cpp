// A JSON graph or a DxDispatch model, or an array of definitions and a graph that may use them.
#include "Harness.h"
#include "opweave/Support/Json.h"

#include <nlohmann/json.hpp>

void opweave::fuzz::tryInput(std::string_view bytes) {
  if (!bytes.starts_with('['))
    return compileModel("model.json", bytes);
  std::vector<std::string> parts;
  for (const Json &part : Json::parse(bytes).elements())
    parts.push_back(part.raw().dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  if (parts.size() == 2)
    compileModel("model.json", parts[1], parts[0]);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  return opweave::fuzz::mutateWith(opweave::fuzz::mutateJson, data, size, room, seed);
}
