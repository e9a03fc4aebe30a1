// A unit is found if it has every word. "kind:" and "layout:" words must match whole.

// Whether a node is what the search is after, and not only in a kernel that is.
function isHit({op, name}) {
  const text = `${op} ${name}`.toLowerCase();
  return state.words.length > 0 && state.words.every(word => text.includes(word));
}

function indexOf(unit) {
  const layouts = unit.results.map(({layout}) => (isRowMajor(layout) ? "row-major" : layout));
  const text = [
    unit.title, unit.name, unit.family, unit.boundary, unit.symbol,
    unit.parts.map(({op, name}) => `${op} ${name}`),
    unit.results.map(tensor =>
      `${formatLayout(tensor.layout)} ${tensor.type} ${tensor.shape.join("x")}`),
  ];
  return {text: text.flat().join(" ").toLowerCase(),
          tags: [`kind:${(unit.family ?? unit.kind).replaceAll(" ", "-")}`,
                 ...layouts.map(layout => `layout:${layout.toLowerCase()}`)]};
}

const searchIndex = units.map(indexOf);

function searchFor(query) {
  byId("search").value = query;
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = ({text, tags}) => words.every(word => tags.includes(word) || text.includes(word));
  const found = words.length ? new Set(units.filter(unit => matches(searchIndex[unit.id]))) : null;
  update({words, found, picked: null});
}

function drawSearchCount() {
  const found = [...(state.found ?? [])], position = found.indexOf(state.picked) + 1;
  byId("found").textContent =
    !state.found ? "" : position ? `${position} of ${found.length}` : `${found.length} found`;
}
