// Each kernel's measured rate over its arithmetic intensity, under the roof. Both axes are in logs.

function drawRoofline(panel) {
  if (!isProfiled)
    return fill(panel, html("p", {class: "note"},
                            "Make the report with --profile to see each kernel against the roof."));
  const {gflops: peak, gbytes_per_second: bandwidth, gigahertz, threads} = facts.roofline;
  const plotted = kernels.filter(kernel => kernel.flops > 0 && kernel.bytes > 0);
  const left = kernels.length - plotted.length;
  const area = addChart(panel, [
    `A dot's area is its time. The roof is for ${counted(threads, "thread")} at the measured ` +
    `${rounded(gigahertz)} GHz; its bandwidth is assumed, and data in a near cache can beat it.`,
    left > 0 && ` Not shown: ${counted(left, "kernel")} with no arithmetic.`,
  ], "FLOP per byte");

  const intensityOf = kernel => kernel.flops / kernel.bytes, ridge = peak / bandwidth;
  const decades = values => {
    const logs = values.map(Math.log10).sort((a, b) => a - b);
    return [logs[0] - 0.25, logs.at(-1) + 0.25];
  };
  const across = decades([ridge / 4, ridge * 4, ...plotted.map(intensityOf)]);
  const up = decades([peak, bandwidth * 10 ** across[0], ...plotted.map(gflopsOf)]);
  const x = value => linearScale(...across, area.left, area.right)(Math.log10(value));
  const y = value => linearScale(...up, area.bottom, area.top)(Math.log10(value));
  const ticks = ([low, high]) => steps(Math.ceil(low), high, 1).map(power => 10 ** power);
  const slowest = largest(plotted, kernel => kernel.time);
  const isOnTop = kernel => Number(kernel === state.picked);

  fill(area.chart, area.title,
    svg("text", {class: "faint", x: area.left - 6, y: 12, "text-anchor": "end"}, "GFLOP/s"),
    ticks(up).map(rate => levelLine(area, y(rate), rounded(rate))),
    ticks(across).map(intensity => bottomTick(area, x(intensity), rounded(intensity))),
    plotted.sort((a, b) => isOnTop(a) - isOnTop(b) || b.time - a.time).map(kernel => svg("circle", {
      class: "mark", unit: kernel, cx: x(intensityOf(kernel)), cy: y(gflopsOf(kernel)),
      r: Math.max(11 * Math.sqrt(kernel.time / slowest), 3),
      tip: () => `${summarize(kernel)}\n${rounded(gflopsOf(kernel))} GFLOP/s, ` +
                 `${formatShare(roofShareOf(kernel))} of the roof`,
    })),
    svg("path", {class: "curve", d: `M${area.left} ${y(bandwidth * 10 ** across[0])}` +
                                    `L${x(ridge)} ${y(peak)}H${area.right}`}),
    svg("text", {x: x(ridge), y: y(peak) - 14}, `${rounded(peak)} GFLOP/s`),
    svg("text", {x: x(ridge / 2) - 10, y: y(peak / 2) - 4, "text-anchor": "end"},
        `${rounded(bandwidth)} GB/s`));
}
