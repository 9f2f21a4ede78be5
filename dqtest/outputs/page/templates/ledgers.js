// Text reaches the page only as text nodes and attribute values, never as markup.
const build = (create) => (name, attributes = {}, ...children) => {
  const node = create(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node[key] = value;
    else node.setAttribute(key, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
};
const html = build((name) => document.createElement(name));
const svg = build((name) => document.createElementNS("http://www.w3.org/2000/svg", name));
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const distinct = (items) => [...new Set(items)];
const counted = (number) => number.toLocaleString("en");

function tabs(holder, names, chosen, choose) {
  const press = (name) => {
    names.forEach((each, at) => holder.children[at].setAttribute("aria-pressed", each === name));
    choose(name);
  };
  holder.replaceChildren(...names.map((name) => html("button", { onclick: () => press(name) }, name)));
  holder.hidden = names.length < 2;
  press(chosen);
}

class Ledger {
  constructor(fields) {
    this.fields = fields;
    this.rows = [...Object.values(fields)[0].codes.keys()];
  }
  text(key, row) {
    const field = this.fields[key];
    return field.texts[field.codes[row]];
  }
  value(key, row) {
    const field = this.fields[key];
    return field.values[field.codes[row]];
  }
  grouped(rows, ...keys) {
    const groups = new Map();
    for (const row of rows) {
      const name = JSON.stringify(keys.map((key) => this.text(key, row)));
      groups.has(name) ? groups.get(name).push(row) : groups.set(name, [row]);
    }
    return [...groups.values()];
  }
  interval(row) {
    return this.text("low", row) && `[${this.text("low", row)}, ${this.text("high", row)}]`;
  }
  point(row) {
    const [rate, loss, low, high] = ["rate", "loss", "low", "high"].map((key) => this.value(key, row));
    const says = `${this.text("rate", row)} of rows: ${this.text("loss", row)} ${this.interval(row)}`;
    return { rate, loss, low, high, says, rateText: this.text("rate", row) };
  }
}

async function unpack() {
  const bytes = Uint8Array.from(atob(one("#ledgers").textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const found = Object.entries(await new Response(stream).json());
  return Object.fromEntries(found.map(([name, fields]) => [name, new Ledger(fields)]));
}
const ledgers = await unpack();
