// What the dialects that opweave-gen writes have in common.
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class FrontDialect<string dialectName> : Dialect {
  let name = dialectName;
  let cppNamespace = "::opweave::" # dialectName;
  // Definitions that are loaded at run time may add ops.
  let isExtensible = 1;
}

def CaseAttr : Attr<CPred<"::llvm::isa<::opweave::weave::CaseAttr>($_self)">, "enum value"> {
  let storageType = "::opweave::weave::CaseAttr";
  let returnType = storageType;
  let convertFromStorage = "$_self";
}

def MatchesDefinition : NativeOpTrait<"MatchesDefinition"> {
  let cppNamespace = "::opweave::front";
}

// `opset` is the version of the dialect that the op is written in, if not the default one.
// `graphs` has a region for each attribute that is a graph, in the order of their names.
class FrontOp<Dialect dialect, string mnemonic, dag attributes>
    : Op<dialect, mnemonic, [Pure, MatchesDefinition]> {
  let arguments = !con((ins Variadic<AnyType>:$operands, OptionalAttr<I64Attr>:$opset), attributes);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region VariadicRegion<SizedRegion<1>>:$graphs);
  let assemblyFormat = [{
    `(` $operands `)` attr-dict `:` functional-type($operands, $results) $graphs
  }];
}
