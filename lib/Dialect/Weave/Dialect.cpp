// The dialect, and the text form of its types and attributes.
#include "opweave/Dialect/Diagnostics.h"
#include "opweave/Dialect/Native.h"
#include "opweave/Support/Error.h"
#include "opweave/Support/HostTensor.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

namespace opweave {

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): found by LLVM's hashing.
llvm::hash_code hash_value(const Dim &dim) {
  return dim.isConstant() ? llvm::hash_value(dim.constant()) : llvm::hash_value(dim.str());
}
llvm::hash_code hash_value(const Shape &shape) { return llvm::hash_combine_range(shape); }
llvm::hash_code hash_value(const Layout &layout) { return llvm::hash_value(layout.str()); }
llvm::hash_code hash_value(const ElementType &type) { return llvm::hash_value(type.name); }
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

} // namespace opweave

#include "weave.dialect-defs.inc"
#include "weave.enum-defs.inc"
#define GET_TYPEDEF_CLASSES
#include "weave.typedef-defs.inc"
#define GET_ATTRDEF_CLASSES
#include "weave.attrdef-defs.inc"

namespace opweave::weave {
namespace {

template <typename Action>
mlir::ParseResult diagnoseAt(mlir::AsmParser &parser, Action &&action) {
  return diagnose(parser.getEncodedSourceLoc(parser.getCurrentLocation()), action);
}

/// A number, or an expression in quotes.
mlir::ParseResult parseDim(mlir::AsmParser &parser, Dim &dim) {
  if (std::string text; succeeded(parser.parseOptionalString(&text)))
    return diagnoseAt(parser, [&] { dim = Dim::parse(text); });
  int64_t value = 0;
  mlir::ParseResult result = parser.parseInteger(value);
  dim = value;
  return result;
}

mlir::ParseResult parseDims(mlir::AsmParser &parser, Shape &dims) {
  return parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square,
                                        [&] { return parseDim(parser, dims.emplace_back()); });
}

void printDim(mlir::AsmPrinter &printer, const Dim &dim) {
  if (dim.isConstant())
    printer << dim.constant();
  else
    printer.printString(dim.str());
}

void printDims(mlir::AsmPrinter &printer, const Shape &dims) {
  printer << '[';
  llvm::interleaveComma(dims, printer, [&](const Dim &dim) { printDim(printer, dim); });
  printer << ']';
}

} // namespace

void WeaveDialect::initialize() {
  addTypes<TensorType, UntypedType, SequenceType>();
  addAttributes<CaseAttr, DimAttr, DimsAttr>();
  addOperations<
#define GET_OP_LIST
#include "weave.op-defs.inc"
      >();
  addOperations<NativeOp>();
}

TensorType TensorType::of(mlir::MLIRContext *context, const Shape &shape, ElementType element) {
  std::vector<int64_t> known;
  for (const Dim &size : shape)
    known.push_back(size.isConstant() ? size.constant() : 1);
  checkedByteCount(element, known);
  return get(context, shape, element, Layout());
}

mlir::Type TensorType::parse(mlir::AsmParser &parser) {
  Shape shape;
  llvm::StringRef name, tag;
  if (parser.parseLess() || parseDims(parser, shape) || parser.parseKeyword(&name) ||
      (succeeded(parser.parseOptionalComma()) && parser.parseKeyword(&tag)) ||
      parser.parseGreater())
    return {};
  TensorType type;
  std::ignore = diagnoseAt(parser, [&] {
    std::optional<ElementType> element = findElementType(name.str());
    if (!element)
      fail("'{}' is not an element type", name.str());
    Layout layout = Layout::parse(tag);
    if (!layout.fitsRank(std::ssize(shape)))
      fail("the layout {} is not of rank {}", tag.str(), shape.size());
    type = of(parser.getContext(), shape, *element).withLayout(layout);
  });
  return type;
}

void TensorType::print(mlir::AsmPrinter &printer) const {
  printer << '<';
  printDims(printer, getShape());
  printer << ' ' << getElement().name;
  if (!getLayout().isRowMajor())
    printer << ", " << getLayout().str();
  printer << '>';
}

mlir::Attribute DimAttr::parse(mlir::AsmParser &parser, mlir::Type) {
  Dim dim;
  if (parser.parseLess() || parseDim(parser, dim) || parser.parseGreater())
    return {};
  return get(parser.getContext(), dim);
}

void DimAttr::print(mlir::AsmPrinter &printer) const {
  printer << '<';
  printDim(printer, getValue());
  printer << '>';
}

mlir::Attribute DimsAttr::parse(mlir::AsmParser &parser, mlir::Type) {
  Shape dims;
  if (parser.parseLess() || parseDims(parser, dims) || parser.parseGreater())
    return {};
  return get(parser.getContext(), dims);
}

void DimsAttr::print(mlir::AsmPrinter &printer) const {
  printer << '<';
  printDims(printer, getValue());
  printer << '>';
}

} // namespace opweave::weave
