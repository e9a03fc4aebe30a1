// Layout tags, with a type and a rounding mode.
#include "Harness.h"
#include "opweave/Support/LayoutTags.h"

void opweave::fuzz::tryInput(std::string_view bytes) {
  LayoutTag tag = StorageFormat::parse(bytes).tag;
  if (LayoutTag::parse(tag.str()) != tag)
    reportFinding("the tag changes when it is printed and read again");
  if (tag.isStrided())
    return;
  Shape shape(tag.rank(), 3);
  if (product(tag.layout.storedShape(shape)).constant() <=
      tag.layout.offset(Index(tag.rank(), 2), shape).constant())
    reportFinding("the last element lies outside the array");
}
