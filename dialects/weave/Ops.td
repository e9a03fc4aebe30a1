include "weave/Interfaces.td"
include "weave/Types.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Weave_Op<string mnemonic, list<Trait> traits = []> : Op<Weave_Dialect, mnemonic, traits>;

class Weave_ValueOp<string mnemonic, list<Trait> traits = []>
    : Weave_Op<mnemonic, traits # [Pure, DeclareOpInterfaceMethods<Weave_TensorOp>]> {
  let results = (outs Weave_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

class Weave_ElementOp<string mnemonic, list<Trait> traits = []>
    : Weave_ValueOp<mnemonic, traits # [DeclareOpInterfaceMethods<Weave_IndexedOp>]>;

class Weave_MovementOp<string mnemonic> : Weave_ElementOp<mnemonic, [Weave_Movement]>;

// Sources

def Weave_ConstantOp : Weave_ValueOp<"constant"> {
  let summary = "Elements as the layout stores them, padding included";
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "$value attr-dict `->` qualified(type($result))";
}

def Weave_IotaOp : Weave_ValueOp<"iota"> {
  let summary = "The int64 vector 0, 1, 2, ...";
  let assemblyFormat = "attr-dict `->` qualified(type($result))";
}

def Weave_DimOp : Weave_ValueOp<"dim"> {
  let summary = "A size as an int64 scalar";
  let arguments = (ins Weave_Dim:$value);
  let assemblyFormat = "$value attr-dict `->` qualified(type($result))";
}

// Pointwise

def Weave_ElementwiseOp : Weave_ElementOp<"elementwise"> {
  let summary = "A function of the elements at one index of operands of one shape";
  let description = [{
    `min` and `max` propagate NaN. Integer `div` and all `rem` round toward zero, and an integer
    divisor of 0 gives 0. `round` takes ties to even. `cast` from a float to an integer truncates
    to 64 bits, saturating and with 0 for NaN, and then wraps. A shift is arithmetic for
    signed types, and may be by the width or more. `mulhigh` takes int32, and is
    `(a * b + 2^30) >> 31` in 64 bits.
  }];
  let arguments = (ins Weave_Function:$function, Variadic<Weave_Tensor>:$inputs);
  let assemblyFormat = "$function $inputs attr-dict `:` functional-type($inputs, results)";
}

// Movement

def Weave_ReshapeOp : Weave_MovementOp<"reshape"> {
  let summary = "The same elements in row-major order, in another shape";
  let arguments = (ins Weave_Tensor:$input);
}

def Weave_TransposeOp : Weave_MovementOp<"transpose"> {
  let summary = "Axis i of the result is axis `permutation[i]` of the input";
  let arguments = (ins Weave_Tensor:$input, DenseI64ArrayAttr:$permutation);
}

def Weave_BroadcastOp : Weave_MovementOp<"broadcast"> {
  let summary = "Repeats the axes of size 1, also those that are 1 only at run time";
  let arguments = (ins Weave_Tensor:$input);
}

def Weave_SliceOp : Weave_MovementOp<"slice"> {
  let summary = "Takes element `start + i * step` along each axis";
  let arguments = (ins Weave_Tensor:$input, Weave_Dims:$starts, DenseI64ArrayAttr:$steps);
}

def Weave_PadOp : Weave_MovementOp<"pad"> {
  let summary = "Surrounds the input with a scalar; negative amounts crop it";
  let arguments = (ins Weave_Tensor:$input, Weave_Tensor:$fill, Weave_Dims:$before,
                       Weave_Dims:$after);
}

def Weave_ConcatOp : Weave_MovementOp<"concat"> {
  let summary = "Joins the inputs along an axis";
  let arguments = (ins Variadic<Weave_Tensor>:$inputs, I64Attr:$axis);
}

def Weave_WindowOp : Weave_MovementOp<"window"> {
  let summary = "Sliding windows over the last axes: [..., H, W] -> [..., OH, OW, KH, KW]";
  let arguments = (ins Weave_Tensor:$input, DenseI64ArrayAttr:$sizes, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations);
}

def Weave_ReorderOp : Weave_MovementOp<"reorder"> {
  let summary = "The same tensor in memory, in the layout of the result type";
  let arguments = (ins Weave_Tensor:$input);
}

// Indexed by data

def Weave_GatherOp : Weave_ElementOp<"gather"> {
  let summary = "Replaces an axis by those of `indices`; an index out of range fails the run";
  let arguments = (ins Weave_Tensor:$input, Weave_Tensor:$indices, I64Attr:$axis);
  let extraClassDeclaration = [{
    /// The index into the input, given the value that `indices` has there.
    Index getInputIndex(const Index &index, const Dim &position);
    Index getIndicesIndex(const Index &index);
  }];
}

def Weave_ScatterOp : Weave_ElementOp<"scatter", [Weave_Sequential]> {
  let summary = "The input, with `updates[:, i, :]` put at, or added to, `[:, indices[i], :]`";
  let description = "An index that is out of range is skipped.";
  let arguments = (ins Weave_Tensor:$input, Weave_Tensor:$indices, Weave_Tensor:$updates,
                       UnitAttr:$adds);
}

// Reductions

def Weave_ReduceOp : Weave_ElementOp<"reduce"> {
  let summary = "Combines the elements along `axes`, which keep a size of 1";
  let description = [{
    `limits` is empty, or has for each axis an int64 tensor of the result's shape. Only positions
    below the limit then count, and cost time.
  }];
  let arguments = (ins Weave_Function:$function, Weave_Tensor:$input, DenseI64ArrayAttr:$axes,
                       Variadic<Weave_Tensor>:$limits);
  let assemblyFormat = [{
    $function $input (`below` $limits^)? attr-dict `:` functional-type(operands, results)
  }];
}

def Weave_ScanOp : Weave_ElementOp<"scan", [Weave_Sequential]> {
  let summary = "Running totals; an exclusive total leaves out its own element";
  let arguments = (ins Weave_Function:$function, Weave_Tensor:$input, UnitAttr:$reverse,
                       UnitAttr:$exclusive);
  let assemblyFormat = "$function $input attr-dict `:` functional-type($input, results)";
}

def Weave_SortOp : Weave_ElementOp<"sort", [Weave_Sequential]> {
  let summary = "The positions of the largest integers, in order; equal ones by position";
  let arguments = (ins Weave_Tensor:$input);
  let extraClassDeclaration = "Dim getCount() { return getType().getShape()[1]; }";
}

// Contractions. One that `widens` takes integers of 8 or 16 bits and gives int32, or takes floats
// of 16 or 32 bits and gives float32. Its depth is a whole number of 4-byte words of the input.

def Weave_MatmulOp : Weave_ValueOp<"matmul", [Weave_Contraction]> {
  let summary = "[batch..., rows..., K] x [batch..., K, N] -> [batch..., rows..., N]";
  let arguments = (ins Weave_Tensor:$input, Weave_Tensor:$weights, UnitAttr:$widens);
}

def Weave_ConvOp : Weave_ValueOp<"conv", [Weave_Contraction]> {
  let summary = "[N, G*I, sizes...] x [G, O, I, taps...] -> [N, G*O, sizes...], padded with `fill`";
  let description = "Only bytes that it widens can have a fill other than 0.";
  let arguments = (ins Weave_Tensor:$input, Weave_Tensor:$weights, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations, Weave_Dims:$before, Weave_Dims:$after,
                       UnitAttr:$widens, DefaultValuedAttr<I64Attr, "0">:$fill);
  let extraClassDeclaration = [{
    /// Where the result at `index` reads the input for a channel of its group and a tap. The
    /// conditions fail in the padding.
    Read getInputRead(const Index &index, const Dim &inputChannel, const Index &tap);
    bool isPadded();
    /// Whether each group has one input and one output channel.
    bool isDepthwise();
  }];
}

// Structure

def Weave_FusionOp : Weave_Op<"fusion", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "Ops that become one kernel";
  let description = [{
    The region has an argument for each input, of the same type. Each result has a yielded value,
    in a layout of its own. Memory planning sets `offsets`, in bytes into the workspace, with -1
    for a result that is an output of the model. `alias` says that the inputs already lie in memory
    as the result must, so that no kernel runs.
  }];
  let arguments = (ins Variadic<Weave_Tensor>:$inputs, OptionalAttr<Weave_DimsByValue>:$offsets,
                       UnitAttr:$alias);
  let results = (outs Variadic<Weave_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` $inputs `)` (`at` $offsets^)? attr-dict `:` functional-type($inputs, results) $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    mlir::ValueRange getRoots() { return getBody()->getTerminator()->getOperands(); }
    /// Both are of the first result. Only an epilogue has more.
    mlir::Value getRoot() { return getRoots()[0]; }
    TensorType getType() { return typeOf(getResult(0)); }
    /// The last contraction in the region, or null.
    mlir::Operation *getContraction();
  }];
}

def Weave_YieldOp : Weave_Op<"yield", [Pure, Terminator]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Weave_RequireOp : Weave_Op<"require"> {
  let summary = "Refuses to run, with `message`, when `condition` is negative";
  let arguments = (ins Weave_Dim:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

def Weave_LetOp : Weave_Op<"let"> {
  let summary = "Defines a symbol for the ops after it, which keeps their expressions short";
  let arguments = (ins StrAttr:$symbol, Weave_Dim:$value);
  let assemblyFormat = "$symbol `=` $value attr-dict";
}

// Control flow. A value that crosses a region's border keeps its bytes. Its sizes may get new
// symbols there, which a `measure` then defines.

def Weave_MeasureOp : Weave_Op<"measure"> {
  let summary = "Defines a symbol as an element of an int64 tensor, or as its negation";
  let description = "`position` is row-major. The value is clamped to [0, 2^40].";
  let arguments = (ins StrAttr:$symbol, Weave_Tensor:$input, I64Attr:$position, UnitAttr:$negated);
  let assemblyFormat = [{
    $symbol `=` $input `[` $position `]` attr-dict `:` qualified(type($input))
  }];
  let hasVerifier = 1;
}

def Weave_IfOp : Weave_Op<"if", [SingleBlock]> {
  let summary = "Runs one of two regions, whose yields are the results";
  let arguments = (ins Weave_Tensor:$condition);
  let results = (outs Variadic<Weave_Tensor>:$results);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    $condition attr-dict `:` functional-type($condition, results) $thenRegion `else` $elseRegion
  }];
  let hasRegionVerifier = 1;
}

def Weave_LoopOp : Weave_Op<"loop", [SingleBlock]> {
  let summary = "Runs its region for as long as the first state is true";
  let description = [{
    The region takes the states, and yields the next ones and then any further values. The results
    are the last states, and then each further value of all turns, stacked along a new first axis.
  }];
  let arguments = (ins Variadic<Weave_Tensor>:$states);
  let results = (outs Variadic<Weave_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`(` $states `)` attr-dict `:` functional-type($states, results) $region";
  let hasRegionVerifier = 1;
}

def Weave_SegmentOp
    : Weave_Op<"segment", [IsolatedFromAbove, SingleBlock, NoTerminator, SymbolTable]> {
  let summary = "Calls the function in its region: a graph with no control flow";
  let arguments = (ins Variadic<Weave_Tensor>:$inputs);
  let results = (outs Variadic<Weave_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`(` $inputs `)` attr-dict `:` functional-type($inputs, results) $region";
  let hasRegionVerifier = 1;
}

// Only among front ops

def Weave_SequenceOp : Weave_Op<"sequence", [Pure]> {
  let summary = "The operands as a sequence or, if `stacked`, the entries of one along axis 0";
  let description = "An `optional` is a sequence of at most one element.";
  let arguments = (ins Variadic<AnyType>:$inputs, UnitAttr:$stacked, UnitAttr:$optional);
  let results = (outs Weave_Sequence:$result);
  let assemblyFormat = "`(` $inputs `)` attr-dict `:` functional-type(operands, results)";
}

def Weave_AbsentOp : Weave_Op<"absent", [Pure]> {
  let summary = "An optional operand that is left out";
  let results = (outs NoneType:$result);
  let assemblyFormat = "attr-dict";
}

def Weave_UnsupportedOp : Weave_Op<"unsupported"> {
  let summary = "A node that could not be read, kept so that all are reported at once";
  let arguments = (ins Variadic<AnyType>:$inputs, StrAttr:$reason);
  let results = (outs Variadic<Weave_Untyped>:$results);
  let assemblyFormat = "$reason `(` $inputs `)` attr-dict `:` functional-type(operands, results)";
}
