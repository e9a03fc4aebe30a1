// Draws the views, and keeps them on one selection.

function drawHeader() {
  const name = facts.model.split("/").at(-1);
  const moving = sum(kernels, kernel => Number(kernel.only_moves_data));
  const nodes = new Set([...facts.kernels, ...facts.aliases].flatMap(group => group.node_list));
  const {threads, gigahertz} = facts.roofline;
  const machine = facts.target === "cpu"
    ? [facts.cpu, `${counted(threads, "thread")} at ${rounded(gigahertz)} GHz`]
    : [`a typical ${facts.target} GPU`];
  const subtitle = [...machine, ...sizes];
  document.title = `${name}: Opweave report`;
  fill(byId("title"), name);
  furnish(byId("subtitle"), {tip: () => subtitle.join("\n")}, subtitle.join(" · "));
  fill(byId("totals"), figure("Nodes", String(nodes.size + removedNodes.length)),
    figure("Kernels", String(kernels.length)),
    figure("Only move data", String(moving), {class: moving ? "warning" : ""}),
    figure(timeName, formatTime(totalTime)), figure("Arithmetic", formatFlops(facts.flops)),
    figure("Weights", formatBytes(facts.weight_bytes)),
    figure("Workspace", formatBytes(facts.workspace_bytes)));
}

// A chart is drawn again for each selection and size. A list keeps its order and its scrolling.
const TABS = [
  {name: "Memory", draw: drawMemory, isChart: true},
  {name: "Roofline", draw: drawRoofline, isChart: true},
  {name: "Kernels", draw: drawKernelTable},
  {name: "Fusion boundaries", draw: drawBoundaries},
];

function drawTabs() {
  for (const tab of TABS) {
    tab.button = html("button", {role: "tab", click: () => update({tab})}, tab.name);
    tab.panel = html("div", {class: "panel", role: "tabpanel"});
    if (!tab.isChart) tab.draw(tab.panel);
  }
  fill(byId("tabs"), TABS.map(tab => tab.button));
  fill(byId("panels"), TABS.map(tab => tab.panel));
  new ResizeObserver(() => update({})).observe(byId("panels"));
}

function refresh() {
  for (const tab of TABS) {
    tab.panel.hidden = tab !== state.tab;
    tab.button.setAttribute("aria-selected", tab === state.tab);
  }
  if (state.tab.isChart) state.tab.draw(state.tab.panel);
  drawDetails();
  drawSearchCount();
  document.body.classList.toggle("searching", Boolean(state.found));
  for (const element of document.querySelectorAll("[data-unit]")) {
    const unit = units[element.dataset.unit];
    element.classList.toggle("picked", unit === state.picked);
    element.classList.toggle("found", Boolean(state.found?.has(unit)));
  }
  state.tab.panel.querySelector("tr.picked")?.scrollIntoView({block: "nearest"});
}

// The address names the selected kernel, so that a link can lead to it.
function pick(unit) {
  update({picked: unit});
  if (unit) viewport.reveal(unit);
  history.replaceState(null, "", `#${unit?.position ?? ""}`);
}

function pickFromAddress() {
  const kernel = /^#\d+$/.test(location.hash) && kernels[location.hash.slice(1)];
  if (kernel) pick(kernel);
}

function step(direction) {
  const all = state.found ? [...state.found] : kernels, position = all.indexOf(state.picked);
  if (all.length)
    pick(all.at(position < 0 ? Math.min(direction, 0) : (position + direction) % all.length));
}

function onKey(event) {
  const anywhere = {
    ArrowDown: () => step(1), ArrowUp: () => step(-1),
    Escape: () => (state.picked ? pick(null) : searchFor("")),
  };
  const special = event.target === byId("search")
    ? {Enter: () => step(event.shiftKey ? -1 : 1)}
    : {"/": () => byId("search").focus(), "0": () => viewport.showAll(),
       "+": () => viewport.zoomBy(ZOOM_STEP), "=": () => viewport.zoomBy(ZOOM_STEP),
       "-": () => viewport.zoomBy(1 / ZOOM_STEP)};
  const action = {...anywhere, ...special}[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

drawHeader();
drawTimeline();
const viewport = new Viewport(drawGraph());
drawTabs();
showTips();
state.addEventListener("change", refresh);
update({tab: TABS[isProfiled ? 1 : 0]});
pickFromAddress();

window.addEventListener("hashchange", pickFromAddress);
document.addEventListener("keydown", onKey);
document.addEventListener("click", event => {
  const element = event.target.closest("[data-unit]");
  if (element) pick(units[element.dataset.unit]);
});
byId("search").addEventListener("input", event => searchFor(event.target.value));
