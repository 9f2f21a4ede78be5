const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// A map is one stop for the Tab key, and the arrow keys move within it.
function startMap(table) {
  const buttons = all("button", table);
  let current = buttons[0];
  buttons.forEach((button) => {
    const say = (key) => ledgers.findings.text(key, +button.dataset.finding);
    button.tabIndex = button === current ? 0 : -1;
    button.title = say("summary");
    button.setAttribute("aria-description", say("verdict") === "fail" ? `Fails the gate. ${button.title}` : button.title);
  });
  table.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    (current = target).tabIndex = 0;
  });
  table.onkeydown = (event) => {
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    const [down, across] = STEPS[event.key];
    let [row, column] = [current.closest("tr").rowIndex, current.parentNode.cellIndex];
    for (let cell; (cell = table.rows[(row += down)]?.cells[(column += across)]); ) {
      if (one("button", cell)) return one("button", cell).focus();
    }
  };
}

function startDenseMap(holder) {
  const [drawing, tiles, cells] = [one("svg", holder), one(".tiles", holder), ledgers.mismatches];
  const size = +holder.dataset.size;
  const cursor = tiles.appendChild(svg("path", { class: "cursor", "pointer-events": "none" }));
  let at = [0, 0];
  function point(...wanted) {
    const [y, x] = (at = wanted.map((each) => Math.min(Math.max(Math.floor(each), 0), size - 1)));
    const row = +holder.dataset.firstRow + y * size + x;
    const say = (key) => cells.text(key, row);
    const found = [
      say("score") && `${cells.fields.score.heading} ${say("score")}`,
      say("loss") && `loss ${say("loss")} ${cells.interval(row)}`.trim(),
      say("outcome"),
      say("reason"),
    ];
    cursor.setAttribute("d", `M0 ${y + 0.5}H${x}M${x + 0.5} 0V${y}M${x} ${y}h1v1h-1z`);
    one(".readout", holder).textContent = `Trained under ${say("train")}, served under ${say("test")}: ${found.filter(Boolean).join(", ")}.`;
  }
  tiles.onpointermove = tiles.onpointerdown = ({ clientX, clientY }) => {
    const place = new DOMPoint(clientX, clientY).matrixTransform(tiles.getScreenCTM().inverse());
    point(place.y, place.x);
  };
  drawing.onfocus = () => point(...at);
  drawing.onkeydown = (event) => {
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    point(...STEPS[event.key].map((step, axis) => at[axis] + step * (event.shiftKey ? 10 : 1)));
  };
}

function startFolding(button) {
  const rest = all("tbody tr", button.parentNode).slice(+button.dataset.first);
  const label = button.textContent;
  const fold = (folded) => {
    rest.forEach((row) => row.classList.toggle("folded", folded));
    button.textContent = folded ? label : "Show fewer";
    button.setAttribute("aria-expanded", !folded);
  };
  button.onclick = () => fold(!rest[0].matches(".folded"));
  fold(true);
}
