include "weave/Types.td"

def Weave_NativeOp : Op<Weave_Dialect, "native"> {
  let summary = "Calls `infer_shape`, `forward` or `backward` of a native operator";
  let description = [{
    `shapes` is an int64 vector: the number of the operator's inputs and outputs, and for each its
    rank and then its sizes. `infer_shape` takes no inputs, and gives `shapes` with the outputs'
    sizes filled in. The others take and give float32 tensors, in the order of their tags.
  }];
  let arguments = (ins StrAttr:$callee, StrAttr:$callback, Weave_Tensor:$shapes,
                       Variadic<Weave_Tensor>:$inputs);
  let results = (outs Variadic<Weave_Tensor>:$results);
  let assemblyFormat = [{
    $callee $callback `[` $shapes `]` `(` $inputs `)` attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = "native::Entry getEntry();";
}
