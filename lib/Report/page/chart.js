// What the two charts share.

const PLOT = {left: 66, right: 16, top: 18, bottom: 36};

// Adds a chart that fills the rest of `panel`, and returns its plot area.
function addChart(panel, note, bottomTitle) {
  const chart = svg("svg", {class: "chart"});
  fill(panel, html("p", {class: "note"}, note), chart);
  const area = {chart, left: PLOT.left, right: chart.clientWidth - PLOT.right, top: PLOT.top,
                bottom: chart.clientHeight - PLOT.bottom};
  area.title = svg("text", {class: "faint", x: (area.left + area.right) / 2, y: area.bottom + 30,
                            "text-anchor": "middle"}, bottomTitle);
  return area;
}

const linearScale = (low, high, from, to) => value =>
  from + ((value - low) / (high - low)) * (to - from);

const levelLine = (area, y, text) => [
  svg("line", {class: "grid", x1: area.left, x2: area.right, y1: y, y2: y}),
  svg("text", {class: "faint", x: area.left - 6, y: y + 4, "text-anchor": "end"}, text),
];

const bottomTick = (area, x, text) => [
  svg("line", {class: "grid", x1: x, x2: x, y1: area.top, y2: area.bottom + 3}),
  svg("text", {class: "faint", x, y: area.bottom + 15, "text-anchor": "middle"}, text),
];

function steps(first, last, step) {
  return Array.from({length: Math.floor((last - first) / step) + 1}, (_, i) => first + i * step);
}
