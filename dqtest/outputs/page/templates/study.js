const DASHES = ["", "6 2", "2 2", "8 2 2 2"];

function startStudy() {
  const [holder, cells] = [one("#curves"), ledgers.conditions];
  const shapes = Object.keys(MARKS);
  const leftOut = new Set();
  const choosers = ["dataset", "model", "corruption"].map((key) => {
    const { heading, texts } = cells.fields[key];
    const chooser = html("select", { "aria-label": heading, onchange: start }, texts.slice(1).map((each, at) => html("option", { value: at + 1 }, each)));
    chooser.hidden = texts.length < 3;
    return [key, chooser];
  });

  function start() {
    const chosen = cells.rows.filter((row) => choosers.every(([key, it]) => cells.fields[key].codes[row] === +it.value));
    const treatments = distinct(chosen.map((row) => cells.text("treatment", row)));
    const look = (name) => {
      const at = treatments.indexOf(name);
      return [{ style: `color: var(--s${at % shapes.length})` }, { "stroke-dasharray": DASHES[at % DASHES.length] }, shapes[at % shapes.length]];
    };
    const curve = (axes) => (rows) => {
      const name = cells.text("treatment", rows[0]);
      const [colour, dashes, shape] = look(name);
      const points = rows.map((row) => cells.point(row)).sort((a, b) => a.rate - b.rate);
      const scored = points.filter((each) => each.loss !== null);
      return svg("g", colour, axes.whiskers(points), axes.line(points, "curve", dashes),
        scored.map((each) => mark(shape, "", axes.x(each.rate), axes.y(each.loss), `${name}, ${each.says}`)));
    };
    const draw = () => {
      const shown = chosen.filter((row) => !leftOut.has(cells.text("treatment", row)));
      const axes = new Axes(shown.map((row) => cells.point(row)), null, 210);
      one(".panels", holder).replaceChildren(...cells.grouped(shown, "mechanism", "share").map((rows) => {
        const share = cells.text("share", rows[0]);
        const curves = cells.grouped(rows, "treatment").map(curve(axes));
        return axes.figure(cells.text("mechanism", rows[0]), share && `in ${share} of the columns`, curves);
      }));
    };
    one(".key", holder).replaceChildren(...treatments.map((name) => {
      const [colour, dashes, shape] = look(name);
      const box = html("input", { type: "checkbox", onchange: () => draw(leftOut[box.checked ? "delete" : "add"](name)) });
      box.checked = !leftOut.has(name);
      const sample = svg("g", colour, svg("path", { d: "M-12 0H12", class: "curve", ...dashes }), mark(shape, "", 0, 0));
      return keyItem(html("label", {}, name, box), sample);
    }));
    draw();
  }
  one(".controls", holder).append(...choosers.map(([, chooser]) => chooser));
  start();
}
