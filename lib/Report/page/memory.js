// The memory plan: each tensor is a rectangle of its addresses over the kernels that need it.

const ZOOMED_KERNELS = 60;
let isMemoryZoomed = false;

// The kernels that are shown, from `first` up to `end`.
function memoryRange() {
  if (!isMemoryZoomed) return {first: 0, end: kernels.length};
  const middle = state.picked?.position ?? state.picked?.results[0]?.first_kernel ?? 0;
  const first = clamp(middle - ZOOMED_KERNELS / 2, 0, kernels.length - ZOOMED_KERNELS);
  return {first, end: first + ZOOMED_KERNELS};
}

function drawBuffer(tensor, x, y, {first, end}) {
  const from = Math.max(tensor.first_kernel, first), to = Math.min(tensor.last_kernel + 1, end);
  const top = y(tensor.offset + tensor.span);
  return from < to && svg("rect", {
    class: "mark", unit: tensor.writer, x: x(from), width: x(to) - x(from), y: top,
    height: Math.max(y(tensor.offset) - top, 1),
    tip: () => `From ${tensor.writer.title}\n${formatTensor(tensor)} ${tensor.layout}\n` +
               `${formatBytes(tensor.bytes)} at offset ${tensor.offset}\n` +
               `Live from #${tensor.first_kernel} to #${tensor.last_kernel}`,
  });
}

function drawMemory(panel) {
  const size = facts.workspace_bytes;
  if (size === 0)
    return fill(panel, html("p", {class: "note"}, "This model needs no workspace."));
  const toggle = () => {
    isMemoryZoomed = !isMemoryZoomed;
    update({});
  };
  const area = addChart(panel, [
    `Each rectangle is a tensor, in its writer's colour. The line is the bytes that are live: ` +
    `${formatBytes(facts.peak_live_bytes)} at the peak, in a workspace of ${formatBytes(size)}.`,
    kernels.length > ZOOMED_KERNELS * 1.5 && html("button", {class: "link", click: toggle},
      isMemoryZoomed ? "Show all kernels" : "Zoom to the selection"),
  ], "Kernel");
  const range = memoryRange(), {first, end} = range;
  const x = linearScale(first, end, area.left, area.right);
  const y = linearScale(0, size, area.bottom, area.top);
  const stride = [1, 2, 5, 10, 20, 50, 100, 200, 500].find(n => x(n) - x(0) > 44) ?? 1000;
  const live = kernels.slice(first, end)
    .map(kernel => `V${y(kernel.live_bytes)}H${x(kernel.position + 1)}`);
  const picked = state.picked?.position;
  fill(area.chart, area.title,
    steps(0, size, 2 ** Math.max(Math.floor(Math.log2(size / 3)), 0))
      .map(bytes => levelLine(area, y(bytes), formatBytes(bytes))),
    steps(Math.ceil(first / stride) * stride, end - 1, stride)
      .map(position => bottomTick(area, x(position + 0.5), `#${position}`)),
    // Small tensors go on top, where they can be pointed at.
    [...tensors.values()].filter(tensor => tensor.space === "workspace")
      .sort((a, b) => b.span - a.span).map(tensor => drawBuffer(tensor, x, y, range)),
    picked !== undefined && svg("rect", {class: "cursor", x: x(picked), y: area.top,
                                         width: Math.max(x(1) - x(0), 2), height: y(0) - area.top}),
    svg("line", {class: "limit", x1: area.left, x2: area.right, y1: y(size), y2: y(size)}),
    svg("text", {class: "faint", x: area.right, y: y(size) - 5, "text-anchor": "end"}, "workspace"),
    svg("path", {class: "curve", d: `M${x(first)} ${y(0)}${live.join("")}`}));
}
