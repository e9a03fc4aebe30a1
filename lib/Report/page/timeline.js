// The strip under the header: the kernels in order, each as wide as its share of the time.

function drawTimeline() {
  let start = 0;
  fill(byId("timeline"), kernels.map(kernel => {
    const x = `${start * 100}%`;
    start += shareOf(kernel);
    return svg("rect", {class: "mark", unit: kernel, tip: () => summarize(kernel), x, y: 1,
                        width: `${shareOf(kernel) * 100}%`, height: 20});
  }));
}
