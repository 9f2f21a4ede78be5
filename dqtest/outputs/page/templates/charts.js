const MARKS = {
  round: "M-2.7 0a2.7 2.7 0 1 0 5.4 0a2.7 2.7 0 1 0-5.4 0",
  square: "M-2.5-2.5h5v5h-5z",
  down: "M-3-2.5h6l-3 5.5z",
  diamond: "M0-3.3l3.3 3.3-3.3 3.3-3.3-3.3z",
  up: "M-3 2.5h6l-3-5.5z",
  cross: "M-3-3l6 6M3-3l-6 6",
  plus: "M-4 0h8M0-4v8",
};
const HIGHEST_LOSS = 1; // beyond it, the model is worse than a constant
const TOPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, HIGHEST_LOSS];

// On square-root scales a loss that grows with the rate is still a straight line, and low rates get room.
const root = (number) => Math.sign(number) * Math.sqrt(Math.abs(number));
const asPercent = (share) => `${+(100 * share).toPrecision(2)}%`;
const mark = (shape, style, x, y, says) =>
  svg("path", { d: MARKS[shape], class: `mark ${style}`, transform: `translate(${x} ${y})` }, says && svg("title", {}, says));

function keyItem(name, ...drawn) {
  return html("li", {}, svg("svg", { viewBox: "-12 -7 24 14", style: "color: var(--s0)", "aria-hidden": true }, drawn), name);
}

// Axes that hold all of `points`, for charts that are read side by side.
class Axes {
  constructor(points, budget, height) {
    const losses = points.filter((each) => each.loss !== null);
    const highest = losses.reduce((most, each) => Math.max(most, each.high ?? each.loss), 1.5 * (budget ?? 0));
    const lowest = losses.reduce((least, each) => Math.min(least, each.low ?? each.loss), 0);
    this.top = TOPS.find((each) => each >= highest) ?? (budget < 1 || !budget ? HIGHEST_LOSS : 2 * budget);
    this.isCut = losses.some((each) => each.loss > this.top);
    this.bottom = Math.max(lowest, -this.top);
    this.rates = [...new Map(points.map((each) => [each.rate, each.rateText]))].sort((a, b) => a[0] - b[0]);
    Object.assign(this, { budget, height, left: 38, right: 240 });
  }
  x(rate) {
    const [first, last] = [root(this.rates[0][0]), root(this.rates.at(-1)[0])];
    const share = last > first ? Math.max(root(rate) - first, 0) / (last - first) : 0.5;
    return this.left + 8 + (this.right - this.left - 8) * share;
  }
  y(loss) {
    const held = Math.min(Math.max(loss, this.bottom), this.top);
    return 7 + ((this.height - 26) * (root(this.top) - root(held))) / (root(this.top) - root(this.bottom));
  }
  path(points, key = "loss") {
    return points.map((each) => `${this.x(each.rate)} ${this.y(each[key])}`).join("L");
  }
  // A line breaks where a rate has no loss.
  line(points, style, attributes = {}) {
    const d = points.map((each, at) =>
      each.loss === null ? "" : (at && points[at - 1].loss !== null ? "L" : "M") + this.path([each]));
    return svg("path", { d: d.join(""), class: style, ...attributes });
  }
  band(points) {
    const known = points.filter((each) => each.low !== null);
    if (known.length < 2) return this.whiskers(known);
    return svg("path", { d: `M${this.path(known, "high")}L${this.path(known.reverse(), "low")}z`, class: "band" });
  }
  whiskers(points) {
    const d = points.filter((each) => each.low !== null).map((each) => `M${this.path([each], "low")}V${this.y(each.high)}`);
    return svg("path", { d: d.join(""), class: "whisker" });
  }
  level(loss, style) {
    return svg("path", { d: `M${this.left} ${this.y(loss)}H${this.right}`, class: style });
  }
  figure(name, remark, ...drawn) {
    const apart = (places, room) =>
      places.reduce((kept, each) => (kept.every((other) => Math.abs(other[0] - each[0]) >= room) ? [...kept, each] : kept), []);
    const wanted = [this.budget, 0, this.top, ...[...TOPS].reverse(), ...TOPS.map((each) => -each)];
    const losses = wanted.filter((each) => each !== null && each >= this.bottom && each <= this.top);
    const up = apart(losses.map((each) => [this.y(each), each]), 15).flatMap(([y, loss]) => [
      this.level(loss, "grid"),
      svg("text", { x: this.left - 5, y: y + 3, "text-anchor": "end" }, (this.isCut && loss === this.top ? "≥" : "") + asPercent(loss)),
    ]);
    const across = apart(this.rates.map(([rate, text]) => [this.x(rate), text]), 19).map(([x, text]) =>
      svg("text", { x, y: this.height - 5, "text-anchor": "middle" }, text));
    const frame = { class: "chart", viewBox: `0 0 252 ${this.height}`, role: "img", "aria-label": `${name} ${remark}` };
    return html("figure", { style: "color: var(--s0)" },
      html("figcaption", { title: `${name} ${remark}` }, html("b", {}, name), ` ${remark}`),
      svg("svg", frame, up, across, this.budget !== null && this.level(this.budget, "budget"), ...drawn));
  }
}
