// Draws each unit as a box with the model's nodes inside, and each tensor as an edge.

const BOX_WIDTH = 256, BAND = 20, CHIP = 19, LINE = 13, MARGIN = 6, MAX_CHIPS = 8;
// How much wider than plain text a heading can be.
const BOLD = 1.22;

function measureBox(unit) {
  const parts = unit.kind === "port" ? [{op: "", name: unit.name}] : unit.parts;
  unit.chips = parts.length > MAX_CHIPS ? parts.slice(0, MAX_CHIPS - 1) : parts;
  unit.notes = [unit.only_moves_data && "Only moves data.", unit.boundary].filter(Boolean)
    .flatMap(note => wrapped(note, BOX_WIDTH - 3 * MARGIN, 3));
  unit.more = parts.slice(unit.chips.length);
  unit.width = BOX_WIDTH;
  unit.height = BAND + MARGIN + CHIP * (unit.chips.length + Math.sign(unit.more.length)) +
                LINE * unit.notes.length + 2;
}

function drawChip(y, parts, op, name) {
  const room = BOX_WIDTH - 4 * MARGIN;
  const shownOp = shortened(op, room / BOLD);
  const chip = svg("rect", {class: "chip", x: MARGIN, y, width: BOX_WIDTH - 2 * MARGIN,
                            height: CHIP - 2, rx: 3});
  chip.parts = parts;
  return [chip, svg("text", {x: 2 * MARGIN, y: y + 12.5}, svg("tspan", {class: "op"}, shownOp),
                    svg("tspan", {class: op ? "faint" : "", dx: op ? 5 : 0},
                        shortened(name, room - BOLD * widthOf(shownOp) - 5)))];
}

function drawBox(unit) {
  const top = i => BAND + 4 + i * CHIP;
  const notesTop = unit.height - LINE * unit.notes.length + 5;
  const cost = unit.kind === "kernel" && `${isProfiled ? "" : "≈ "}${formatTime(unit.time)}`;
  return svg("g", {class: `box ${unit.kind}`, unit, tip: () => summarize(unit),
                   transform: `translate(${unit.x - unit.width / 2} ${unit.y})`},
    svg("rect", {class: "frame", width: unit.width, height: unit.height, rx: 5}),
    svg("g", {class: "fine"},
      svg("path", {class: "band", d: `M0 ${BAND}V5q0-5 5-5H${unit.width - 5}q5 0 5 5V${BAND}z`}),
      svg("text", {class: "head", x: 8, y: 14},
          wrapped(unit.title, (unit.width - 24) / BOLD - widthOf(cost || ""), 1)),
      svg("text", {class: "head", x: unit.width - 8, y: 14, "text-anchor": "end"}, cost),
      unit.chips.map((part, i) => drawChip(top(i), [part], part.op, part.name)),
      unit.more.length > 0 &&
        drawChip(top(unit.chips.length), unit.more, "", `and ${unit.more.length} more`),
      unit.notes.map((line, i) =>
        svg("text", {class: "reason faint", x: 8, y: notesTop + i * LINE}, line))));
}

function routeOf({upper, lower, from, to}) {
  const start = upper.x + from, end = lower.x + to, middle = (upper.floor + lower.y) / 2;
  const arrow = lower.width ? "m-3.5-6l3.5 6l3.5-6" : "";
  return `M${start} ${upper.y + upper.height}V${upper.floor}` +
         `C${start} ${middle + 8} ${end} ${middle - 8} ${end} ${lower.y - 6}v6${arrow}`;
}

function drawLabel(tensor, line) {
  const {x, y, height} = tensor.writer;
  return svg("text", {class: "label fine", colour: colourOfLayout(tensor.layout),
                      x: x + tensor.exit + 7, y: y + height + LABEL_HEIGHT * (line + 1) - 1},
    svg("tspan", {class: "tag"}, tensor.layout),
    ` ${tensor.type === "float32" ? formatShape(tensor) : formatTensor(tensor)}`);
}

function drawLegend() {
  const entry = (colour, kind, text, query) =>
    html("button", {click: () => searchFor(query)}, swatch(colour, kind), text);
  const families = new Map(kernels.map(kernel => [kernel.family, kernel.colour]));
  const countOf = family => sum(kernels, kernel => Number(kernel.family === family));
  fill(byId("legend"), html("h3", {}, "Kernels"),
    [...families].map(([family, colour]) =>
      entry(colour, "", `${family} (${countOf(family)})`, `kind:${family.replaceAll(" ", "-")}`)),
    html("h3", {}, "Layouts"), entry(PLAIN_COLOUR, "line", "row-major", "layout:row-major"),
    [...layoutColours].map(([layout, colour]) =>
      entry(colour, "line", formatLayout(layout), `layout:${layout}`)));
}

// Returns the drawing's size.
function drawGraph() {
  units.forEach(measureBox);
  const layout = layOut(units), routes = new Map();
  for (const link of layout.links)
    routes.set(link.tensor, (routes.get(link.tensor) ?? "") + routeOf(link));
  const edges = [...routes].map(([tensor, d]) => [tensor, svg("path", {
    class: "edge", d, colour: colourOfLayout(tensor.layout),
    tip: () => `${formatTensor(tensor)} ${formatLayout(tensor.layout)}\n` +
               `${formatBytes(tensor.bytes)}, from ${tensor.writer.title}`,
  })]);
  fill(byId("scene"), edges.map(([, edge]) => edge), units.map(drawBox),
       units.map(unit => unit.results.map(drawLabel)));
  drawLegend();

  const chips = [...document.querySelectorAll(".chip")];
  state.addEventListener("change", () => {
    for (const [tensor, edge] of edges)
      edge.classList.toggle("picked", [tensor.writer, ...tensor.readers].includes(state.picked));
    for (const chip of chips) chip.classList.toggle("hit", chip.parts.some(isHit));
  });
  return layout;
}
