// Numbers and names as text.

const sum = (items, part) => items.reduce((total, item) => total + part(item), 0);
const largest = (items, part) => items.reduce((most, item) => Math.max(most, part(item)), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const rounded = value => String(value >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= base && unit + 1 < units.length; ++unit) value /= base;
  return `${rounded(value)} ${units[unit]}`;
}

const formatBytes = bytes => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const formatFlops = flops => scaled(flops, 1000, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"]);
const formatTime = milliseconds => scaled(milliseconds * 1e6, 1000, ["ns", "µs", "ms", "s"]);
const formatShare = share => `${(share * 100).toFixed(share < 0.1 ? 1 : 0)}%`;
const formatShape = tensor => tensor.shape.join("×") || "scalar";
const formatTensor = tensor => `${tensor.type} ${formatShape(tensor)}`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `11px ${getComputedStyle(document.body).fontFamily}`;
const widthOf = text => ruler.measureText(text).width;

// Exporters' names differ at their ends, so the start is what goes.
function shortened(text, width) {
  if (widthOf(text) <= width) return text;
  let kept = Math.min(text.length, Math.floor(width / 4));
  while (kept > 1 && widthOf(`…${text.slice(-kept)}`) > width) --kept;
  return `…${text.slice(-kept)}`;
}

function wrapped(text, width, maxLines) {
  const lines = [];
  for (const word of text.split(" ")) {
    if (lines.length && widthOf(`${lines.at(-1)} ${word}…`) <= width)
      lines.push(`${lines.pop()} ${word}`);
    else if (lines.length === maxLines) return [...lines.slice(0, -1), `${lines.at(-1)}…`];
    else lines.push(shortened(word, width));
  }
  return lines;
}
