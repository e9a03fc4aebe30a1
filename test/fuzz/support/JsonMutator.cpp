#include "Harness.h"
#include "opweave/Support/Json.h"

#include <nlohmann/json.hpp>

namespace opweave::fuzz {
namespace {

using Tree = nlohmann::ordered_json;

void collect(Tree &value, std::vector<Tree *> &all) {
  all.push_back(&value);
  if (value.is_structured())
    for (Tree &part : value)
      collect(part, all);
}

void mutateOne(Tree &root, Choices &choices) {
  std::vector<Tree *> all;
  collect(root, all);
  Tree &value = *choices.oneOf(all);
  auto drawPart = [&] { return std::next(value.begin(), choices.below(value.size())); };
  if (value.is_number()) {
    value = choices.below(6) == 0 ? Tree(choices.real()) : Tree(choices.integer());
  } else if (value.is_array() && !value.empty() && choices.below(2) == 0) {
    value.push_back(Tree(*drawPart()));
  } else if (value.is_structured() && !value.empty() && choices.below(4) != 0) {
    value.erase(drawPart());
  } else {
    // Another value of the document is likelier to be understood than a new one.
    if (choices.below(4) != 0)
      std::erase_if(all, [&](Tree *other) { return other->type() != value.type(); });
    value = Tree(*choices.oneOf(all));
  }
}

} // namespace

std::string mutateJson(std::string_view bytes, Choices &choices) {
  Tree root = Json::parse(bytes).raw();
  do
    mutateOne(root, choices);
  while (choices.below(3) == 0);
  return root.dump(-1, ' ', false, Tree::error_handler_t::replace);
}

} // namespace opweave::fuzz
