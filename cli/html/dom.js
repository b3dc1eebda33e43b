// Making elements. A string child is always a text node: nothing on this page parses markup.

const report = JSON.parse(document.getElementById("data").textContent);

// Drops what a condition left behind, so that `wanted && child` can be a child.
const present = (children) => children.flat(Infinity).filter(Boolean);

// An attribute that is a function listens for that event, and `style` is an object.
function fill(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (key === "style") Object.assign(node.style, value);
    else node.setAttribute(key, value);
  }
  node.append(...present(children));
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const replace = (node, ...children) => node.replaceChildren(...present(children));

const note = (...parts) => html("p", { class: "note" }, present(parts).join(" "));

const block = (title, ...children) =>
  html("div", { class: "block" }, title && html("h3", {}, title), children);

const section = (id, title, ...children) =>
  html("section", { id }, html("h2", {}, title), children);

const beside = (...children) => html("div", { class: "beside" }, children);

const controls = (...children) => html("div", { class: "controls" }, children);

const button = (label, click) => html("button", { click }, label);

// `onSearch` is given a test of a text, or null when the box is empty.
function searchBox(onSearch) {
  const input = ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    onSearch(wanted ? (text) => text.toLowerCase().includes(wanted) : null);
  };
  return html("input", { type: "search", placeholder: "Search", "aria-label": "Search", input });
}

// Chooses the first at once. One choice needs no buttons.
function tabs(labels, onChoose) {
  const choose = (chosen) => {
    buttons.forEach((each, i) => each.setAttribute("aria-pressed", i === chosen));
    onChoose(chosen);
  };
  const buttons = labels.map((label, i) => button(label, () => choose(i)));
  choose(0);
  return html("div", { class: "tabs" }, buttons.length > 1 && buttons);
}

// Calls `draw` once the node has a width, and whenever that changes.
function onWidth(node, draw) {
  let drawnAt = 0;
  const redraw = () => {
    if (node.clientWidth > 0 && node.clientWidth !== drawnAt) draw((drawnAt = node.clientWidth));
  };
  queueMicrotask(redraw); // before the first paint, which is all that a screenshot waits for
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(node);
  return node;
}
