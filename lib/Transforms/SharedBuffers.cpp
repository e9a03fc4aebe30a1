// Two kinds of kernel need not run:
//
// - A concat, if its pieces can be written straight into its result. Along an inner axis, their
//   layouts get the pitch of the whole. Concats of a run of the same pieces lie there too.
// - A view that would copy its input byte for byte.
#include "SharedBuffers.h"

namespace opweave {
namespace {

using namespace weave;

bool copiesUnchanged(FusionOp fusion) {
  Index index = VariableSource().next(fusion.getType().getShape());
  Read read = resolveView(fusion.getRoot(), index);
  return llvm::isa<mlir::BlockArgument>(read.value) &&
         typeOf(read.value).getByteCount() == fusion.getType().getByteCount() &&
         typeOf(read.value).getOffset(read.index) == fusion.getType().getOffset(index);
}

/// The concat that is all that `fusion` does, if each of its inputs is one piece, in order.
ConcatOp plainConcat(FusionOp fusion) {
  mlir::Value root = fusion.getRoot();
  if (auto barrier = root.getDefiningOp<ReorderOp>())
    root = barrier.getInput();
  auto concat = root.getDefiningOp<ConcatOp>();
  return concat && llvm::equal(concat.getInputs(), fusion.getBody()->getArguments()) ? concat
                                                                                     : nullptr;
}

/// Whether a kernel makes `value`, and none depends on its exact layout.
bool isMovable(mlir::Value value) {
  return value.getDefiningOp<FusionOp>() && llvm::all_of(value.getUses(), [](mlir::OpOperand &use) {
           auto reader = llvm::dyn_cast<FusionOp>(use.getOwner());
           return reader &&
                  llvm::none_of(reader.getBody()->getArgument(use.getOperandNumber()).getUses(),
                                [](mlir::OpOperand &inner) {
                                  return inner.getOwner()->hasTrait<Contraction>() &&
                                         inner.getOperandNumber() == 1;
                                });
         });
}

void setLayout(mlir::Value value, const Layout &layout) {
  value.setType(typeOf(value).withLayout(layout));
  for (mlir::OpOperand &use : value.getUses())
    llvm::cast<FusionOp>(use.getOwner())
        .getBody()
        ->getArgument(use.getOperandNumber())
        .setType(value.getType());
}

/// How many bytes into `whole` a piece in `layout` starts, if it can lie there.
std::optional<Dim> bytesInto(TensorType whole, TensorType piece, const Layout &layout, size_t axis,
                             const Dim &start) {
  Index index = VariableSource().next(piece.getShape()), shifted = index;
  shifted[axis] = shifted[axis] + start;
  Dim distance = whole.getOffset(shifted) - layout.offset(index, piece.getShape());
  return distance.partUsing(index) == 0 ? std::optional(distance * whole.getElement().bytes)
                                        : std::nullopt;
}

/// The layout without the pitch of a larger tensor.
Layout compact(TensorType type) {
  const Layout &layout = type.getLayout();
  bool isPitched =
      layout.blocks().size() == 1 &&
      isNonNegative(layout.blocks()[0].size - type.getShape()[layout.blocks()[0].axis]);
  if (!isPitched)
    return layout;
  std::vector<int64_t> order = layout.order(type.getRank());
  std::erase(order, layout.blocks()[0].axis);
  order.push_back(layout.blocks()[0].axis);
  return Layout(order);
}

} // namespace

SharedBuffers::Place SharedBuffers::placeOf(mlir::Value value) const {
  auto found = places.find(value);
  if (found == places.end())
    return {value};
  Place outer = placeOf(found->second.owner);
  return {outer.owner, outer.bytes + found->second.bytes};
}

bool SharedBuffers::joinInPlace(FusionOp fusion) {
  ConcatOp concat = plainConcat(fusion);
  mlir::Value result = fusion.getResult(0), first = fusion.getInputs().front();
  if (!concat || !isMovable(result) || !llvm::all_of(fusion.getInputs(), isMovable))
    return false;
  size_t axis = concat.getAxis();
  TensorType whole = fusion.getType();
  bool arePlaced = places.contains(first);
  if (arePlaced && places.contains(result))
    return false;
  if (arePlaced)
    whole = whole.withLayout(typeOf(first).getLayout());
  Place base = placeOf(arePlaced ? first : result);

  std::vector<Layout> layouts{whole.getLayout()};
  if (whole.getLayout().blocks().empty() && whole.getShape()[axis].isConstant())
    layouts.emplace_back(whole.getLayout().order(whole.getRank()),
                         std::vector<Layout::Block>{
                             {static_cast<int64_t>(axis), whole.getShape()[axis].constant()}});
  std::vector<std::pair<Layout, Dim>> spots;
  Dim start;
  for (mlir::Value piece : fusion.getInputs()) {
    TensorType type = typeOf(piece);
    if (places.contains(piece) != arePlaced ||
        !compact(type).storesLike(compact(fusion.getType()), type.getShape()))
      return false;
    if (arePlaced)
      layouts = {type.getLayout()};
    auto fits = [&](const Layout &layout) { return bytesInto(whole, type, layout, axis, start); };
    auto layout = llvm::find_if(layouts, fits);
    if (layout == layouts.end())
      return false;
    spots.emplace_back(*layout, base.bytes + *fits(*layout));
    if (Place place = placeOf(piece);
        arePlaced && (place.owner != base.owner || place.bytes != spots.back().second))
      return false;
    start = start + type.getShape()[axis];
  }

  if (arePlaced) {
    setLayout(result, whole.getLayout());
    places[result] = base;
  }
  for (auto [piece, spot] : llvm::zip(fusion.getInputs(), spots)) {
    setLayout(piece, spot.first);
    places[piece] = {base.owner, spot.second};
  }
  return true;
}

void SharedBuffers::findAliases(mlir::func::FuncOp graph) {
  // The last concat of some pieces is usually the one that holds them all.
  auto fusions = llvm::to_vector(graph.getOps<FusionOp>());
  for (FusionOp fusion : llvm::reverse(fusions))
    if (!fusion.getInputs().empty())
      fusion.setAlias(joinInPlace(fusion));

  // An output must be the whole of some memory that a kernel fills.
  llvm::DenseSet<mlir::Value> taken;
  for (auto &[value, place] : places)
    taken.insert(place.owner);
  for (FusionOp fusion : fusions) {
    mlir::Value result = fusion.getResult(0);
    if (!fusion.getAlias() && !places.contains(result) && copiesUnchanged(fusion)) {
      mlir::Value owner = placeOf(fusion.getInputs()[0]).owner;
      fusion.setAlias(!isOutput(result) ||
                      (owner.getDefiningOp<FusionOp>() && !taken.contains(owner)));
      if (fusion.getAlias())
        places[result] = {fusion.getInputs()[0]};
    }
    for (mlir::Value each : fusion.getResults())
      if (isOutput(each))
        taken.insert(placeOf(each).owner);
  }
}

} // namespace opweave
