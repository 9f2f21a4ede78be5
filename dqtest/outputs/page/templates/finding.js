const OUTCOME_MARKS = {
  tolerated: ["round", "tolerated"],
  silent: ["round", "silent"],
  crash: ["cross", "crash"],
  "rows lost": ["down", "lost"],
  caught: ["square", "caught"],
};

// The scenarios of one finding at one severity.
class Fault {
  constructor(finding, fault) {
    const { findings, scenarios } = ledgers;
    const own = scenarios.rows.filter((row) => scenarios.fields.finding.codes[row] === finding);
    this.finding = finding;
    this.severities = distinct(own.map((row) => scenarios.text("fault", row)));
    this.name = fault ?? findings.text("fault", finding);
    this.rows = own.filter((row) => scenarios.text("fault", row) === this.name && scenarios.text("outcome", row) in OUTCOME_MARKS);
    this.series = scenarios.grouped(this.rows, "mechanism");
    this.worst = this.under("worst_case") ?? [];
    this.drawn = this.series.filter((rows) => rows !== this.worst);
    this.hasCurves = this.drawn.some((rows) => rows.filter((row) => scenarios.value("loss", row) !== null).length > 1);
  }
  under(mechanism) {
    return this.series.find((rows) => ledgers.scenarios.text("mechanism", rows[0]) === mechanism);
  }
  axes(rows) {
    const { scenarios } = ledgers;
    return new Axes([...rows, ...this.worst].map((row) => scenarios.point(row)), scenarios.value("budget", rows[0]), 132);
  }
  // The finding's own mechanism has a rate that was searched for. For the others the schema may not have
  // been asked at the harmless rates, and then where it starts to fire is not known.
  firing(rows) {
    const { findings, scenarios } = ledgers;
    const say = (key) => findings.text(key, this.finding);
    if (say("fires") && this.name === say("fault") && rows === this.under(say("mechanism"))) {
      return [findings.value("fires", this.finding), `schema from ${say("fires")}`];
    }
    const at = rows.findIndex((row) => scenarios.text("check", row));
    if (at < 0 || (at > 0 && !scenarios.text("validated", rows[at - 1]))) return null;
    return [scenarios.value("rate", rows[at]), `schema by ${scenarios.text("rate", rows[at])}`];
  }
  panel(rows, axes) {
    const { scenarios } = ledgers;
    const points = rows.map((row) => scenarios.point(row));
    const marks = points.map((each, at) => {
      const outcome = scenarios.text("outcome", rows[at]);
      const [shape, style] = OUTCOME_MARKS[outcome];
      return mark(each.loss > axes.top ? "up" : shape, style, axes.x(each.rate), axes.y(each.loss ?? axes.top), `${each.says} ${outcome}`);
    });
    const fires = this.firing(rows);
    const x = fires && axes.x(fires[0]);
    return axes.figure(scenarios.text("mechanism", rows[0]), scenarios.text("which", rows[0]),
      axes.line(this.worst.map((row) => scenarios.point(row)), "worst"), axes.band(points), axes.line(points, "curve"),
      fires && svg("path", { d: `M${x} ${axes.y(axes.top)}V${axes.y(axes.bottom)}`, class: "fires" }),
      marks,
      fires && svg("text", { x: x + (x > 140 ? -4 : 4), y: 19, class: "note", "text-anchor": x > 140 ? "end" : "start" }, fires[1]));
  }
  key() {
    const stroke = (style, d = "M-11 0H11") => svg("path", { d, class: style });
    const outcomes = distinct(this.drawn.flat().map((row) => ledgers.scenarios.text("outcome", row)));
    return [
      keyItem("loss, with its 95% interval", stroke("band", "M-11-5H11V5H-11z"), stroke("curve")),
      keyItem("budget", stroke("budget")),
      this.worst.length && keyItem("worst case", stroke("worst")),
      this.drawn.some((rows) => this.firing(rows)) && keyItem("the schema fires", stroke("fires", "M0-7V7")),
      ...outcomes.map((each) => keyItem(each, mark(...OUTCOME_MARKS[each], 0, 0))),
    ].filter(Boolean);
  }
  table() {
    const { scenarios } = ledgers;
    const cell = (row) => {
      const [outcome, loss] = [scenarios.text("outcome", row), scenarios.text("loss", row)];
      const remark = ["silent", "tolerated"].includes(outcome) ? scenarios.interval(row) : loss && outcome;
      return html("td", { class: outcome === "silent" ? "is-silent" : "" }, loss || outcome, html("small", {}, remark),
        scenarios.text("verdict", row) === "fail" && html("small", {}, "fails the gate"));
    };
    if (!this.series.length) return [];
    const rates = this.series[0].map((row) => html("th", { scope: "col" }, scenarios.text("rate", row)));
    return [
      html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Loss at"), rates)),
      html("tbody", {}, this.series.map((rows) =>
        html("tr", {}, html("th", { scope: "row" }, scenarios.text("mechanism", rows[0])), rows.map(cell)))),
    ];
  }
}

const findingName = (finding) => `${ledgers.findings.text("corruption", finding)} in ${ledgers.findings.text("column", finding)}`;

function openFinding(finding, severity) {
  const dialog = one("#finding");
  const say = (key) => ledgers.findings.text(key, finding);
  const facts = {
    Cause: say("cause"),
    Fix: say("fix"),
    Breaks: say("breaks") && [`From ${say("breaks")} of rows under ${say("mechanism")}.`, say("worst") && `In the worst case, from ${say("worst")}.`].join(" "),
    Schema: say("fires") && `It fires from ${say("fires")} of rows${say("check") && `, by ${say("check")}`}.`,
    Groups: say("groups"),
    Gate: say("verdict") || (say("excluded") ? `It is excluded: ${say("excluded")}` : "It does not gate."),
  };
  one("h2", dialog).textContent = findingName(finding);
  one(".says", dialog).textContent = say("summary");
  one(".lines", dialog).replaceChildren(
    ...Object.entries(facts).flatMap(([name, text]) => (text ? [html("dt", {}, name), html("dd", {}, text)] : [])));
  const first = new Fault(finding, severity);
  tabs(one(".tabs", dialog), first.severities, first.name, (name) => {
    const fault = new Fault(finding, name);
    const axes = fault.hasCurves && fault.axes(fault.drawn.flat());
    one(".drawn", dialog).hidden = !axes;
    one(".key", dialog).replaceChildren(...fault.key());
    one(".panels", dialog).replaceChildren(...(axes ? fault.drawn.map((rows) => fault.panel(rows, axes)) : []));
    one(".numbers", dialog).replaceChildren(...fault.table());
  });
  dialog.showModal();
  dialog.scrollTop = 0;
}

function startFindings() {
  const dialog = one("#finding");
  dialog.onclick = ({ target, clientX, clientY }) => {
    const box = dialog.getBoundingClientRect();
    const isOutside = clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom;
    if (target.matches(".close") || (target === dialog && isOutside)) dialog.close();
  };
  document.addEventListener("click", ({ target }) => {
    const opener = target.closest("[data-finding]");
    if (opener) openFinding(+opener.dataset.finding, opener.dataset.fault);
  });
  for (const holder of all("[data-preview]")) {
    const fault = new Fault(+holder.dataset.preview);
    const rows = fault.under(ledgers.findings.text("under", fault.finding));
    if (!(fault.hasCurves && rows)) continue;
    // A preview has no key, so its lines are named where they lie.
    const axes = fault.axes(rows);
    const name = (text, rate, y, anchor) => svg("text", { x: axes.x(rate), y, "text-anchor": anchor }, text);
    const worst = fault.worst.map((row) => ledgers.scenarios.point(row)).filter((each) => each.loss !== null);
    const middle = worst[Math.floor(worst.length / 2)];
    holder.append(fault.panel(rows, axes));
    one("svg", holder).append(
      name("budget", axes.rates.at(-1)[0], axes.y(axes.budget) + 10, "end"),
      middle && middle.loss <= axes.top ? name("worst case", middle.rate, axes.y(middle.loss) - 3, "end") : "");
  }
}
