// What the dialects that opweave-gen writes have in common.
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class FrontDialect<string dialectName> : Dialect {
  let name = dialectName;
  let cppNamespace = "::opweave::" # dialectName;
}

def MatchesDefinition : NativeOpTrait<"MatchesDefinition"> {
  let cppNamespace = "::opweave::front";
}

// `opset` is the version of the dialect that the op is written in.
class FrontOp<Dialect dialect, string mnemonic, dag attributes>
    : Op<dialect, mnemonic, [Pure, MatchesDefinition]> {
  let arguments = !con((ins Variadic<AnyType>:$operands, I64Attr:$opset), attributes);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = "`(` $operands `)` attr-dict `:` functional-type($operands, $results)";
}
