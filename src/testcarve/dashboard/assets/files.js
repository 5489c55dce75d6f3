// The panels that list the project's files and functions.

const TEXT_NOTES = { changed: "coverage of an older text", missing: "file is gone" };
const MOST_RANGES = 5;
const ORDERS = {
  name: () => 0,
  "missed lines": (row) => (row.coverage ? row.coverage.lines - row.coverage.lines_covered : 0),
  "unprotected functions": (row) => (row.verdicts ? sum(row.verdicts.totals) - row.verdicts.totals.protected : 0),
};
const fileChoice = { filter: "", order: "missed lines", most: 100 };

function sourceLink(file, label, id, line) {
  if (!transport.live || !file || file.text === "missing") return label;
  return el("button.link", { "data-key": id, click: (event) => openSource(file.path, line, event.currentTarget) }, label);
}

function gapsPanel(protection, files) {
  const title = heading("Gaps", "used by real runs, protected by no test");
  const none = "None known. Gaps come from real runs: record one with `testcarve record -- CMD`.";
  const excuse = withoutVerdicts(protection) ?? (protection.gaps.length ? null : hint(none));
  if (excuse) return [title, excuse];
  const byPath = new Map(files.map((file) => [file.path, file]));
  const row = (gap) => [
    sourceLink(byPath.get(gap.symbol.split("::")[0]), named(gap.symbol), gap.symbol, gap.line),
    number(gap.calls),
    pill(gap.risk),
    gap.reason,
    el("code.command", gap.command),
  ];
  return [title, table("Gaps", ["Function", "Calls", "Risk", "Why", "Close it with"], protection.gaps.map(row))];
}

function fileRow({ path, coverage, verdicts }) {
  const measured = (measure) => {
    const value = covered(coverage, measure);
    return el("span.gauge", el("span", share(value)), value !== null && meter(measure, value / 100));
  };
  const missed = coverage?.missed ?? [];
  const shown = transport.live ? missed.slice(0, MOST_RANGES) : missed;
  const more = missed.length > shown.length && ` and ${missed.length - shown.length} more`;
  const note = TEXT_NOTES[coverage?.text];
  const totals = verdicts?.totals;
  return [
    sourceLink(coverage, el("span.path", path), path),
    ...MEASURES.map(measured),
    totals ? el("span.gauge", el("span", `${totals.protected} of ${sum(totals)}`), stack(totals, VERDICTS)) : "–",
    note ? pill("due", note) : el("small", shown.join(", "), more),
  ];
}

function filesPanel(files, protection) {
  const rows = new Map(files.map((coverage) => [coverage.path, { path: coverage.path, coverage }]));
  for (const verdicts of protection?.files ?? []) {
    rows.set(verdicts.path, { path: verdicts.path, ...rows.get(verdicts.path), verdicts });
  }
  if (rows.size === 0) return [heading("Files"), hint(NO_COVERAGE)];

  const list = el("div");
  function choose(choice) {
    const { filter, order, most } = Object.assign(fileChoice, choice);
    const chosen = [...rows.values()].filter((row) => row.path.toLowerCase().includes(filter.toLowerCase()));
    chosen.sort((a, b) => ORDERS[order](b) - ORDERS[order](a) || a.path.localeCompare(b.path));
    const heads = ["File", "Lines", "Branches", "Functions protected", "Missed lines"];
    const shown = chosen.slice(0, most).map(fileRow);
    list.replaceChildren(shown.length ? table("Files", heads, shown) : hint("No file matches."));
    if (chosen.length > most) list.append(el("button.more", { click: showAll }, `Show all ${number(chosen.length)} files`));
  }
  function showAll() {
    choose({ most: Infinity });
    list.firstChild.focus();
  }
  choose({});

  const filter = el("input", {
    type: "search",
    placeholder: "Filter files",
    "aria-label": "Filter files",
    "data-key": "filter",
    value: fileChoice.filter,
    input: () => choose({ filter: filter.value }),
  });
  const order = el(
    "select",
    { "aria-label": "Sort files", "data-key": "order", change: () => choose({ order: order.value }) },
    Object.keys(ORDERS).map((name) => el("option", { value: name }, `By ${name}`)),
  );
  order.value = fileChoice.order;
  return [heading("Files", filter, order), list];
}
