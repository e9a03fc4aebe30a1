#ifndef WEAVE_INTERFACES_TD
#define WEAVE_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Weave_TensorOp : OpInterface<"TensorOp"> {
  let description = "An op with one result, whose type one rule both infers and verifies.";
  let cppNamespace = "::opweave::weave";
  let methods = [
    InterfaceMethod<[{
      The type that the result must have. Ops that are told part of it, as a reshape is told its
      shape, take that part from the present result type. Throws if the op is not valid.
    }], "::opweave::weave::TensorType", "inferType">
  ];
  let verify = "return ::opweave::weave::verifyTensorOp($_op);";
}

def Weave_IndexedOp : OpInterface<"IndexedOp"> {
  let description = "An op whose result can be computed one element at a time.";
  let cppNamespace = "::opweave::weave";
  let methods = [
    InterfaceMethod<[{
      The operand elements that the result at `index` comes from. A position that is reduced over
      or that depends on data is a new variable.
    }], "std::vector<::opweave::weave::Read>", "getReads",
    (ins "const ::opweave::Index &":$index, "::opweave::VariableSource &":$variables)>
  ];
}

// The result is the first of the op's reads whose conditions hold. The last has none.
def Weave_Movement : NativeOpTrait<"Movement"> { let cppNamespace = "::opweave::weave"; }

// A sum of products. Operand 0 is the data, and operand 1 the weights.
def Weave_Contraction : NativeOpTrait<"Contraction"> { let cppNamespace = "::opweave::weave"; }

// Works through axis 1 of a tensor of rank 3 in order, so it is always the root of a kernel.
def Weave_Sequential : NativeOpTrait<"Sequential"> { let cppNamespace = "::opweave::weave"; }

#endif
