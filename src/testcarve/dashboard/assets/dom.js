// Builds elements. A string always becomes a text node, so nothing from the project can become markup.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function filled(element, classes, children) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

// el("tag.class", {attributes, listeners and --variables}?, ...children)
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), classes, children);
}

function shape(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

const drawn = new Map();

// Draws a panel if its data has changed. Elements with a data-key keep the focus, and stay open.
function draw(id, render, ...data) {
  const fingerprint = JSON.stringify(data);
  if (drawn.get(id) === fingerprint) return;
  drawn.set(id, fingerprint);
  const panel = byId(id);
  const focused = panel.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
  const open = new Set([...panel.querySelectorAll("details[open] > summary")].map((summary) => summary.dataset.key));
  panel.replaceChildren(...present([render(...data)]));
  for (const element of panel.querySelectorAll("[data-key]")) {
    if (open.has(element.dataset.key)) element.parentElement.open = true;
    if (element.dataset.key === focused) element.focus({ preventScroll: true });
  }
}

const heading = (title, ...aside) => el("header", el("h2", title), el("div.aside", aside));
const pill = (tone, text = tone) => el(`span.pill.${tone}`, text);
const key = (tone, ...text) => el(`span.key.${tone}`, text);
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? el("code", part) : part));
const hint = (text) => el("p.hint", withCode(text));

function table(label, heads, rows) {
  const head = el("tr", heads.map((text) => el("th", { scope: "col" }, text)));
  const body = rows.map((cells) => el("tr", cells.map((cell) => el("td", [cell]))));
  const region = { role: "region", "aria-label": label, tabindex: 0, "data-key": `table ${label}` };
  return el("div.scroll", region, el("table", el("thead", head), el("tbody", body)));
}

// A test or a function: its name, over its file.
function named(id) {
  const [path, ...name] = id.split("::");
  return el("span.named", { title: id }, el("b", name.join("::") || path), name.length > 0 && el("small", path));
}
