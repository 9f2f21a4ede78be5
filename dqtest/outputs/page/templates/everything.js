const FIRST_ROWS = 20;
const MORE_ROWS = 100;
const ALWAYS_SHOWN = ["column", "corruption", "fault", "outcome", "verdict", "breaks", "treatment", "loss"];
const FILTERED_BY = ["outcome", "verdict", "mechanism", "treatment"];

function startEverything() {
  const section = one("#everything");
  const search = one("input", section);
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  let ledger, fields, filters, sorted, matching, room;

  function choose(name) {
    ledger = ledgers[name];
    // What is the same in every row is left out.
    const varies = (field) => field.codes.some((code) => code !== field.codes[0]);
    fields = Object.entries(ledger.fields).filter(([key, field]) =>
      field.heading && field.texts.length > 1 && (ALWAYS_SHOWN.includes(key) || varies(field)));
    filters = fields.filter(([key]) => FILTERED_BY.includes(key)).map(([, field]) => [
      field,
      html("select", { "aria-label": field.heading, onchange: filter }, field.texts.map((each, code) =>
        html("option", { value: code }, each || `Any ${field.heading.toLowerCase()}`))),
    ]);
    one(".filters", section).replaceChildren(...filters.map(([, chooser]) => chooser));
    one("thead", section).replaceChildren(html("tr", {}, fields.map(([, field]) =>
      html("th", { scope: "col", class: field.values ? "number" : "" },
        html("button", { onclick: ({ target }) => sort(field, target.parentNode) }, field.heading)))));
    const fails = (row) => "verdict" in ledger.fields && ledger.text("verdict", row) === "fail";
    sorted = [...ledger.rows.filter(fails), ...ledger.rows.filter((row) => !fails(row))];
    filter();
  }

  function sort(field, heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    all("th", section).forEach((each) => each.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = field.values ? (a, b) => field.values[a] - field.values[b] : (a, b) => byName(field.texts[a], field.texts[b]);
    // Empty cells, which have the code 0, come last either way.
    const ranks = [Number.MAX_SAFE_INTEGER];
    [...field.texts.keys()].slice(1).sort(compare).forEach((code, rank) => (ranks[code] = sign * rank));
    sorted = [...sorted].sort((a, b) => ranks[field.codes[a]] - ranks[field.codes[b]]);
    filter();
  }

  function filter() {
    const tests = search.value.toLowerCase().split(/\s+/).filter(Boolean).map((word) => {
      const hits = fields.map(([, field]) => [field.codes, field.texts.map((each) => each.toLowerCase().includes(word))]);
      return (row) => hits.some(([codes, found]) => found[codes[row]]);
    });
    for (const [field, chooser] of filters) {
      const code = +chooser.value;
      if (code) tests.push((row) => field.codes[row] === code);
    }
    matching = sorted.filter((row) => tests.every((test) => test(row)));
    room = FIRST_ROWS;
    list();
  }

  function opener(row) {
    if (ledger === ledgers.findings) return { "data-finding": row };
    return ledger === ledgers.scenarios && { "data-finding": ledger.fields.finding.codes[row], "data-fault": ledger.text("fault", row) };
  }

  function list() {
    const cell = (row) => ([key, field], at) => {
      const [text, opens] = [ledger.text(key, row), at === 0 && opener(row)];
      const isGrave = ["outcome", "verdict"].includes(key) && ["silent", "fail"].includes(text);
      const attributes = { class: field.values ? "number" : isGrave ? `is-${text}` : "", title: text };
      return html("td", attributes, opens ? html("button", { class: "link", ...opens }, text) : text);
    };
    const shown = matching.slice(0, room);
    one("tbody", section).replaceChildren(...shown.map((row) => html("tr", {}, fields.map(cell(row)))));
    const whole = matching.length < ledger.rows.length ? ` that match, of ${counted(ledger.rows.length)}` : "";
    one("[role=status]", section).textContent = shown.length ? `${counted(shown.length)} of ${counted(matching.length)}${whole}` : "Nothing matches.";
    one(".more", section).hidden = shown.length === matching.length;
  }

  search.oninput = filter;
  one(".more", section).onclick = () => {
    room += MORE_ROWS;
    list();
  };
  tabs(one(".tabs", section), Object.keys(ledgers), Object.keys(ledgers)[0], choose);
}
