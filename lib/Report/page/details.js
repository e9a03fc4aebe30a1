// All that is known of the selected unit. With none, the search's results or an overview.

const MAX_LISTED = 100;

const section = (title, ...body) => [html("h3", {}, title), body];
const list = (items, show) => html("ul", {},
  items.slice(0, MAX_LISTED).map(item => html("li", {}, show(item))),
  items.length > MAX_LISTED &&
    html("li", {class: "faint"}, `and ${items.length - MAX_LISTED} more`));
const showNode = ({op, name}) => [html("b", {}, op), ` ${name}`];

function showTensor(tensor, others) {
  const place =
    tensor.space === "workspace" ? `at offset ${tensor.offset}` : `in the ${tensor.space}`;
  return [`${formatTensor(tensor)} `, html("b", {}, formatLayout(tensor.layout)),
          html("span", {class: "faint"}, ` ${formatBytes(tensor.bytes)} ${place}`),
          others.filter(Boolean).map(unit => linkTo(unit))];
}

function showCosts(kernel) {
  return html("dl", {class: "figures"},
    figure(timeName, `${formatTime(kernel.time)} (${formatShare(shareOf(kernel))})`),
    figure("Arithmetic", formatFlops(kernel.flops)), figure("Bytes", formatBytes(kernel.bytes)),
    isProfiled && [figure("GFLOP/s", rounded(gflopsOf(kernel))),
                   figure("GB/s", rounded(gbytesOf(kernel))),
                   figure("Of the roof", formatShare(roofShareOf(kernel)))],
    figure("Live bytes", formatBytes(kernel.live_bytes)));
}

function showUnit(unit) {
  return [
    html("h2", {}, swatch(unit.colour), unit.title, unit.name && ` ${unit.name}`,
         unit.symbol && html("small", {class: "faint"}, ` runs ${unit.symbol}`)),
    unit.only_moves_data && html("p", {class: "warning"}, "This kernel only moves data."),
    unit.kind === "kernel" && showCosts(unit),
    unit.boundary && section("Why fusion stopped", html("p", {}, unit.boundary)),
    unit.operands.length > 0 &&
      section("Reads", list(unit.operands, tensor => showTensor(tensor, [tensor.writer]))),
    unit.results.length > 0 &&
      section("Writes", list(unit.results, tensor => showTensor(tensor, tensor.readers))),
    unit.parts.length > 0 && section("Nodes of the model", list(unit.parts, showNode)),
    unit.ops.length > 0 && section("Core ops", html("p", {}, unit.ops.join(", "))),
  ];
}

const removedNodes = facts.removed_nodes.map(splitNode);
const REMOVED = "Nodes in no kernel: folded, merged with a twin or simplified away";

function showFound() {
  const removed = removedNodes.filter(isHit);
  return [
    html("h2", {}, `Found ${state.found.size} in the graph`),
    html("p", {class: "faint"}, "Enter goes to the next, and Shift+Enter to the one before."),
    list([...state.found], unit =>
      [linkTo(unit), " ", unit.parts.filter(isHit).slice(0, 1).map(showNode)]),
    removed.length > 0 && section(REMOVED, list(removed, showNode)),
  ];
}

function showOverview() {
  const slowest = [...kernels].sort((a, b) => b.time - a.time).slice(0, 5);
  const moving = kernels.filter(kernel => kernel.only_moves_data);
  const ports = units.filter(unit => unit.kind === "port");
  return [
    html("h2", {}, "Overview"),
    html("p", {class: "faint"}, "Click a kernel in any view. Drag or scroll to pan, Ctrl+scroll " +
         "to zoom, ↑ and ↓ to step through the kernels, and Esc to come back here."),
    section("Inputs and outputs", list(ports, port =>
      [linkTo(port), ` ${port.title.toLowerCase()}, `,
       formatTensor(port.results[0] ?? port.operands[0])])),
    sizes.length > 0 && section("Sizes", html("p", {}, sizes.join(", "))),
    slowest.length > 0 && section(`Most ${timeName}`, slowest.map(kernel =>
      linkTo(kernel, `${kernel.title}: ${formatShare(shareOf(kernel))}`))),
    moving.length > 0 &&
      section("Only move data", moving.map(kernel => linkTo(kernel, `#${kernel.position}`))),
    removedNodes.length > 0 &&
      section(REMOVED,
              html("p", {}, `${counted(removedNodes.length, "node")}. Search finds them too.`)),
  ];
}

function drawDetails() {
  fill(byId("details"),
       state.picked ? showUnit(state.picked) : state.found ? showFound() : showOverview());
  byId("details").scrollTop = 0;
}
