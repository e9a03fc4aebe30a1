// The facts as a graph. A unit is a box of it: a kernel, an alias, an input or an output.

const facts = JSON.parse(byId("facts").textContent);
const isProfiled = facts.kernels.some(kernel => "median_ms" in kernel);

const MOVEMENT = "only moves data";
const FAMILY_COLOURS = ["#2f6fd0", "#1c8a67", "#8656c9", "#b8730f", "#13869c", "#bd4a95", "#6d7f1f",
                        "#8a5a44"];
const LAYOUT_COLOURS = ["#d9771a", "#1596a8", "#b455c4", "#4f9a2c", "#d6517d", "#5d7be0"];
const PLAIN_COLOUR = "#7d8797";
const LAYOUT_NAMES = new Map([["acdb", "NHWC"], ["acdeb", "NDHWC"]]);

const units = [];
const tensors = new Map();
// The usual families have the same colours in every report.
const familyColours = new Map(["conv", "reduce", "matmul", "map", "depthwise"]
  .map((family, i) => [family, FAMILY_COLOURS[i]]));
const layoutColours = new Map();

function colourFor(assigned, key, palette) {
  if (!assigned.has(key)) assigned.set(key, palette[assigned.size % palette.length]);
  return assigned.get(key);
}

const isRowMajor = layout => "abcdefghijklmnop".startsWith(layout);
const formatLayout = layout =>
  LAYOUT_NAMES.has(layout) ? `${layout} (${LAYOUT_NAMES.get(layout)})` : layout;
const colourOfLayout = layout =>
  isRowMajor(layout) ? PLAIN_COLOUR : colourFor(layoutColours, layout, LAYOUT_COLOURS);

function tensorFor(described) {
  if (!tensors.has(described.tensor)) tensors.set(described.tensor, {...described, readers: []});
  return tensors.get(described.tensor);
}

// A node is written as Conv 'stem'.
function splitNode(text) {
  const start = text.indexOf(" '");
  return start < 0 ? {op: "", name: text}
                   : {op: text.slice(0, start), name: text.slice(start + 2, -1)};
}

function addUnit({operands = [], results = [], node_list = [], ...rest}) {
  const unit = {colour: PLAIN_COLOUR, ops: [], ...rest, id: units.length,
                parts: node_list.map(splitNode), operands: operands.map(tensorFor),
                results: results.map(tensorFor)};
  for (const tensor of new Set(unit.operands)) tensor.readers.push(unit);
  for (const tensor of unit.results) tensor.writer = unit;
  units.push(unit);
  return unit;
}

const kernels = facts.kernels.map((kernel, position) => {
  const family = kernel.only_moves_data ? MOVEMENT : kernel.schedule.split(" ")[0];
  return addUnit({
    ...kernel, position, family, kind: "kernel", title: `#${position} ${kernel.schedule}`,
    time: isProfiled ? kernel.median_ms : kernel.estimated_ms,
    colour: family === MOVEMENT ? "#d1332e" : colourFor(familyColours, family, FAMILY_COLOURS),
  });
});
for (const alias of facts.aliases)
  addUnit({...alias, kind: "alias", title: "In place, no kernel", only_moves_data: false});
for (const port of facts.inputs)
  addUnit({kind: "port", title: "Input", name: port.name, results: [port]});
for (const port of facts.outputs)
  addUnit({kind: "port", title: "Output", name: port.name, operands: [port]});

const sizes = Object.entries(facts.sizes).map(([name, value]) =>
  `${name} = ${value}${facts.default_sizes.includes(name) ? " (default)" : ""}`);
const totalTime = sum(kernels, kernel => kernel.time);
const timeName = isProfiled ? "Measured time" : "Estimated time";
const shareOf = kernel => (totalTime > 0 ? kernel.time / totalTime : 0);
const gflopsOf = kernel => kernel.flops / kernel.time / 1e6;
const gbytesOf = kernel => kernel.bytes / kernel.time / 1e6;
const roofShareOf = kernel => kernel.estimated_ms / kernel.time;

function summarize(unit) {
  const lines = [unit.title, unit.name ?? unit.parts.map(part => part.op).slice(0, 12).join(", ")];
  if (unit.kind === "kernel")
    lines.push(`${timeName} ${formatTime(unit.time)}, ${formatShare(shareOf(unit))} of all`);
  return lines.join("\n");
}

// What the views share. Each one listens for "change".
const state = Object.assign(new EventTarget(), {picked: null, found: null, words: []});

function update(changes) {
  Object.assign(state, changes);
  state.dispatchEvent(new Event("change"));
}
