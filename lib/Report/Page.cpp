// Puts the facts into the page whose sources are in page/.
#include "opweave/Report/Page.h"

namespace opweave::facts {
namespace {

constexpr std::string_view kPage =
#include "report.page.inc"
    ;
constexpr std::string_view kFactsMark = "{{facts}}";

} // namespace

std::string toPage(const Model &model) {
  size_t mark = kPage.find(kFactsMark);
  std::string page(kPage.substr(0, mark));
  // Only a '<' can end a script element, and in JSON it occurs only inside strings.
  for (char c : toJson(model, -1))
    if (c == '<')
      page += "\\u003c";
    else
      page += c;
  return page.append(kPage.substr(mark + kFactsMark.size()));
}

} // namespace opweave::facts
