#ifndef WEAVE_TYPES_TD
#define WEAVE_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Weave_Dialect : Dialect {
  let name = "weave";
  let summary = "The core operations, to which every front dialect lowers";
  let cppNamespace = "::opweave::weave";
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

class ByReference<string type> : AttrOrTypeParameter<type, "", "const " # type # " &">;

def Weave_Tensor : TypeDef<Weave_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "weave tensor";
  let description = [{
    A tensor of static rank whose sizes are expressions over the model's symbols, such as
    `!weave.tensor<["batch", 3, 224, 224] float32, acdb>`. The shape is the logical one, whatever
    the layout.
  }];
  let parameters = (ins ByReference<"::opweave::Shape">:$shape, "::opweave::ElementType":$element,
                        ByReference<"::opweave::Layout">:$layout);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    /// Throws if the shape is negative or too large.
    static TensorType of(mlir::MLIRContext *context, const Shape &shape, ElementType element);
    int64_t getRank() const { return std::ssize(getShape()); }
    /// Row-major, with this element type.
    TensorType withShape(const Shape &shape) const { return of(getContext(), shape, getElement()); }
    TensorType withLayout(const Layout &layout) const {
      return get(getContext(), getShape(), getElement(), layout);
    }
    Dim getOffset(const Index &index) const { return getLayout().offset(index, getShape()); }
    /// Padding included.
    Dim getByteCount() const {
      return product(getLayout().storedShape(getShape())) * getElement().bytes;
    }
    /// For users, such as "float32[batch, 3]".
    std::string describe() const { return std::string(getElement().name) + str(getShape()); }
  }];
}

def Weave_Untyped : TypeDef<Weave_Dialect, "Untyped"> {
  let mnemonic = "untyped";
  let summary = "the result of a front op, whose type is known once the op is lowered";
}

def Weave_Sequence : TypeDef<Weave_Dialect, "Sequence"> {
  let mnemonic = "sequence";
  let summary = "a sequence or an optional, which only front ops take";
}

def Weave_Dims : AttrDef<Weave_Dialect, "Dims"> {
  let mnemonic = "dims";
  let summary = "list of sizes";
  let parameters = (ins ByReference<"::opweave::Shape">:$value);
  let hasCustomAssemblyFormat = 1;
  let returnType = "const ::opweave::Shape &";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = "::opweave::weave::DimsAttr::get($_builder.getContext(), $0)";
}

// An optional attribute cannot be returned by reference.
def Weave_DimsByValue : Attr<Weave_Dims.predicate, Weave_Dims.summary> {
  let storageType = Weave_Dims.storageType;
  let returnType = "::opweave::Shape";
  let convertFromStorage = Weave_Dims.convertFromStorage;
  let constBuilderCall = Weave_Dims.constBuilderCall;
}

def Weave_Dim : AttrDef<Weave_Dialect, "Dim"> {
  let mnemonic = "dim";
  let summary = "size";
  let parameters = (ins ByReference<"::opweave::Dim">:$value);
  let hasCustomAssemblyFormat = 1;
  let returnType = "::opweave::Dim";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = "::opweave::weave::DimAttr::get($_builder.getContext(), $0)";
}

def Weave_Case : AttrDef<Weave_Dialect, "Case"> {
  let mnemonic = "case";
  let summary = "a value of an enum that a front dialect's definitions declare";
  let parameters = (ins StringRefParameter<>:$name);
  let assemblyFormat = "`<` $name `>`";
}

class Weave_Enum<string name, list<string> cases>
    : I32EnumAttr<name, name, !foreach(i, !range(cases),
                                       I32EnumAttrCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::opweave::weave";
}

// lib/Dialect/Weave/Functions.cpp has a row for each, in this order.
def Weave_Function : Weave_Enum<"Function", [
  "Add", "Sub", "Mul", "Div", "Rem", "Min", "Max", "Pow", "Neg", "Abs",
  "Sqrt", "Exp", "Log", "Tanh", "Erf", "Sin", "Cos", "Atan", "Floor", "Ceil", "Round",
  "Equal", "Less", "LessEqual", "And", "Or", "Xor", "ShiftLeft", "ShiftRight", "BitCount",
  "MulHigh", "Select", "Cast", "Bitcast"
]>;

#endif
