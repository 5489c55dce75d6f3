// The panels about the whole suite, and its history.

const SIGNS = {
  passing: "M7 12.5l3.5 3.5L17 8.5",
  failing: "M8 8l8 8M16 8l-8 8",
  broken: "M12 6.5v7M12 17.4v.1",
  cancelled: "M8.5 8.5h7v7h-7z",
  incomplete: "M12 7v5l3.5 2.5",
};
const NO_COVERAGE = "Not measured yet. Run `testcarve test --coverage`.";
const NO_HISTORY = "No run in this period.";

function headlinePanel(state, headline, run) {
  if (run === null) return emptyState();
  const sign = shape("svg.sign", { viewBox: "0 0 24 24", "aria-hidden": true }, shape("path", { d: SIGNS[state] }));
  const facts = [`Run ${run.id}`, run.kind, moment(run.started), duration(run.seconds), tally(run.counts, STANDINGS)];
  return el(`div.headline.${state}`, sign, el("div", el("h2", headline), el("p", facts.join(" · ")), run.problem && el("pre", run.problem)));
}

function emptyState() {
  const columns = [0.35, 0.5, 0.45, 0.7, 0.85, 1].map((height) => el("i", { "--share": height }));
  return el(
    "div.card.empty",
    el("div.sketch", { "aria-hidden": true }, columns),
    el("h2", "No run yet"),
    el("p", transport.live ? "Press “Run all tests”, or run this in the project:" : "Run this in the project:"),
    el("code.command", "testcarve test --coverage --memory"),
    transport.live && el("p", "This page fills in by itself when the run ends."),
    hint("No tests yet? `testcarve generate -- python app.py` makes them from a real run."),
  );
}

const outcomesPanel = (totals) => [heading("Tests", `${number(sum(totals))} in the suite`), bars(totals, STANDINGS)];

function trend(change) {
  return change ? el(`span.trend.${change > 0 ? "rise" : "fall"}`, `${change > 0 ? "▲" : "▼"} ${Math.abs(change)}`) : null;
}

function coveragePanel(totals, changes, older) {
  if (totals === null) return [heading("Coverage"), hint(NO_COVERAGE)];
  const figure = (measure) =>
    el(
      "div",
      key(measure, measure),
      el("strong", share(covered(totals, measure)), trend(changes[measure])),
      el("small", `${number(totals[`${measure}_covered`])} of ${number(totals[measure])}`),
    );
  return [
    heading("Coverage", older > 0 && pill("due", `${counted(older, "file")} changed since`)),
    el("div.rings", doughnut(totals), el("div.figures", MEASURES.map(figure))),
  ];
}

// What to show in place of verdicts, if there are none.
function withoutVerdicts(protection) {
  if (protection === null) return hint("Working out the verdicts…");
  return protection.problem ? el("p.hint", `Protection unknown: ${protection.problem}`) : null;
}

function protectionPanel(protection) {
  const excuse = withoutVerdicts(protection) ?? (sum(protection.totals) ? null : hint("No function has a verdict yet."));
  if (excuse) return [heading("Protection"), excuse];
  const { totals } = protection;
  return [
    heading("Protection", counted(sum(totals), "function")),
    el("p.lead", el("strong", share(percent(totals.protected, sum(totals)))), " are proven to fail a test when broken"),
    bars(totals, VERDICTS),
    totals.uncertain > 0 && hint("`testcarve prove` tries the uncertain ones, and says why any stay so."),
  ];
}

function outcomeHistoryPanel(runs) {
  const used = STANDINGS.filter((name) => runs.some((run) => run.totals[name]));
  return [heading("Outcomes over time", used.map((name) => key(name, name))), runs.length ? outcomeChart(runs) : hint(NO_HISTORY)];
}

function coverageHistoryPanel(runs) {
  const chart = runs.some((run) => run.coverage) ? coverageChart(runs) : hint(runs.length ? NO_COVERAGE : NO_HISTORY);
  return [heading("Coverage over time", MEASURES.map((name) => key(name, name))), chart];
}

function runsPanel(runs) {
  const row = (run) => [
    run.id,
    moment(run.started),
    run.kind,
    [pill(run.ending), run.problem && el("small", run.problem)],
    duration(run.seconds),
    tally(run.totals, STANDINGS),
    ...MEASURES.map((measure) => [share(covered(run.coverage, measure)), trend(run.changes[measure])]),
  ];
  const heads = ["Run", "Started", "Kind", "Ending", "Took", "The suite after it", "Lines", "Branches"];
  const summary = el("summary", { "data-key": "runs" }, el("h2", `${counted(runs.length, "run")}, as a table`));
  return runs.length > 0 && el("details", summary, table("Runs", heads, runs.map(row).reverse()));
}
