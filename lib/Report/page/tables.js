// The lists: all kernels, and the reasons why fusion stopped.

const linkTo = (unit, text = unit.name ?? unit.title) =>
  html("button", {class: "link", unit, tip: () => summarize(unit)}, swatch(unit.colour), text);

// A column with a `format` is a number, and sorts with the largest first.
const COLUMNS = [
  {name: "Kernel", value: kernel => kernel.position,
   show: kernel => [swatch(kernel.colour), kernel.title]},
  {name: isProfiled ? "Time" : "Est. time", value: kernel => kernel.time, format: formatTime},
  {name: "Share", value: shareOf, format: formatShare},
  ...(isProfiled ? [{name: "GFLOP/s", value: gflopsOf, format: value => value.toFixed(1)},
                    {name: "GB/s", value: gbytesOf, format: value => value.toFixed(1)},
                    {name: "Of roof", value: roofShareOf, format: formatShare}]
                 : [{name: "Arithmetic", value: kernel => kernel.flops, format: formatFlops},
                    {name: "Bytes", value: kernel => kernel.bytes, format: formatBytes}]),
  {name: "Nodes", value: kernel => -kernel.parts.length,
   show: kernel => kernel.parts.map(part => part.op).join(", ")},
];

function drawKernelTable(panel, sortedBy = COLUMNS[0], isReversed = false) {
  const sign = Boolean(sortedBy.format) === isReversed ? 1 : -1;
  const align = column => ({class: column.format ? "" : "text"});
  const heading = column => html("th", align(column), html("button", {
    click: () => {
      drawKernelTable(panel, column, column === sortedBy && !isReversed);
      update({});
    },
  }, column.name, column === sortedBy && (sign > 0 ? " ▴" : " ▾")));
  const row = kernel => html("tr", {unit: kernel}, COLUMNS.map(column =>
    html("td", align(column), column.format?.(column.value(kernel)) ?? column.show(kernel))));
  const sorted = [...kernels].sort((a, b) => sign * (sortedBy.value(a) - sortedBy.value(b)));
  fill(panel, html("table", {}, html("thead", {}, html("tr", {}, COLUMNS.map(heading))),
                   html("tbody", {}, sorted.map(row))));
}

function drawBoundaries(panel) {
  const groups = new Map();
  for (const kernel of kernels.filter(each => each.boundary))
    groups.set(kernel.boundary, [...(groups.get(kernel.boundary) ?? []), kernel]);
  const written = group => sum(group.flatMap(kernel => kernel.results), tensor => tensor.bytes);
  fill(panel, html("p", {class: "note"},
                   groups.size ? "Why results go to memory, with the most bytes first."
                               : "The compiler gave no reasons for this model."),
    [...groups].sort((a, b) => written(b[1]) - written(a[1])).map(([reason, group]) =>
      html("div", {class: "group"}, html("p", {}, reason),
        html("span", {class: "faint"},
             `${counted(group.length, "kernel")}, ${formatBytes(written(group))}`),
        group.map(kernel => linkTo(kernel, `#${kernel.position}`)))));
}
