#include "opweave/Readers/InputShapes.h"

#include "opweave/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <set>

namespace opweave {
namespace {

/// Gives each name a symbol that `Dim::parse` can read.
class Symbols {
public:
  Dim named(const std::string &name) {
    auto found = byName.find(name);
    return found != byName.end() ? found->second : byName[name] = fresh(name);
  }

  Dim fresh(std::string text) {
    std::ranges::replace_if(text, [](char c) { return !llvm::isAlnum(c); }, '_');
    if (!llvm::isAlpha(text[0]))
      text.insert(0, "size_");
    while (!taken.insert(text).second)
      text += '_';
    return Dim::symbol(text);
  }

private:
  std::map<std::string, Dim> byName;
  std::set<std::string> taken;
};

void fixShape(DeclaredInput &input, const std::vector<int64_t> &shape, SymbolValues &dims) {
  if (!input.sizes)
    input.sizes.emplace(shape.size(), DeclaredInput::Size{-1, ""});
  if (input.sizes->size() != shape.size())
    fail("--shape gives input '{}' {} axes, and it has {}", input.name, shape.size(),
         input.sizes->size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    DeclaredInput::Size &size = (*input.sizes)[axis];
    if (size.value < 0)
      size.value =
          size.name.empty() ? shape[axis] : dims.try_emplace(size.name, shape[axis]).first->second;
    if (size.value != shape[axis])
      fail("--shape gives axis {} of input '{}' the size {}, and it is fixed at {}", axis,
           input.name, shape[axis], size.value);
  }
}

} // namespace

std::vector<Shape> resolveInputShapes(std::vector<DeclaredInput> inputs, const FixedSizes &fixed) {
  std::vector<std::string> inputNames;
  std::set<std::string> sizeNames;
  for (const DeclaredInput &input : inputs) {
    inputNames.push_back(input.name);
    for (const auto &size : input.sizes.value_or(std::vector<DeclaredInput::Size>()))
      if (!size.name.empty())
        sizeNames.insert(size.name);
  }
  for (const auto &[name, value] : fixed.dims)
    if (!sizeNames.contains(name))
      fail("--dim names '{}', and the model's named sizes are [{}]", name,
           fmt::join(sizeNames, ", "));

  SymbolValues dims = fixed.dims;
  for (const auto &[name, shape] : fixed.shapes) {
    auto input = std::ranges::find(inputs, name, &DeclaredInput::name);
    if (input == inputs.end())
      fail("--shape names '{}', and the model's inputs are [{}]", name,
           fmt::join(inputNames, ", "));
    fixShape(*input, shape, dims);
  }

  Symbols symbols;
  std::vector<Shape> shapes;
  for (const DeclaredInput &input : inputs) {
    if (!input.sizes)
      fail("input '{0}' has no shape; give one, as in --shape {0}=1x3x224x224", input.name);
    Shape &shape = shapes.emplace_back();
    for (const auto &[value, name] : *input.sizes) {
      if (value >= 0 || dims.contains(name))
        shape.emplace_back(value >= 0 ? value : dims[name]);
      else
        shape.push_back(name.empty() ? symbols.fresh(fmt::format("{}_{}", input.name, shape.size()))
                                     : symbols.named(name));
    }
  }
  return shapes;
}

} // namespace opweave
