// Builds elements. Names from the model become text nodes only, and are never parsed as markup.

const byId = id => document.getElementById(id);
const tips = new WeakMap();

// `colour` sets the variable that the style sheet reads, `tip` gives a tooltip's text, and `unit`
// makes the element stand for that unit: a click on it selects the unit.
function furnish(element, {colour, tip, unit, ...attributes}, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  if (unit) element.dataset.unit = unit.id;
  if (colour ?? unit) element.style.setProperty("--colour", colour ?? unit.colour);
  if (tip) tips.set(element, tip);
  return fill(element, children);
}

// Replaces the children. Lists may nest, and a condition that is false adds nothing.
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  furnish(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

const swatch = (colour, kind = "") => html("span", {class: `swatch ${kind}`, colour});
const figure = (name, value, attributes = {}) =>
  html("div", {}, html("dt", {}, name), html("dd", attributes, value));

function showTips() {
  const box = byId("tip");
  document.addEventListener("pointermove", event => {
    let owner = event.buttons ? null : event.target;
    while (owner && !tips.has(owner)) owner = owner.parentElement;
    box.hidden = !owner;
    if (!owner) return;
    box.textContent = tips.get(owner)();
    box.style.left = `${Math.min(event.clientX + 14, innerWidth - box.offsetWidth - 4)}px`;
    box.style.top = `${Math.min(event.clientY + 14, innerHeight - box.offsetHeight - 4)}px`;
  });
  document.documentElement.addEventListener("pointerleave", () => (box.hidden = true));
}
