// The charts. Each takes its colours from the style sheet, and has its figures as text too.

const meter = (tone, fraction) => el(`span.meter.${tone}`, el("i", { "--share": fraction || 0 }));

function stack(counts, names) {
  const parts = names.filter((name) => counts[name]).map((name) => el(`i.${name}`, { "--count": counts[name] }));
  const label = tally(counts, names);
  return el("span.stack", { role: "img", "aria-label": label, title: label }, parts);
}

function bars(counts, names) {
  const total = sum(counts);
  const row = (name) =>
    el(`li.${counts[name] ? "" : "none"}`, key(name, name), meter(name, counts[name] / total), el("b", number(counts[name])));
  return el("ul.bars", names.map(row));
}

function doughnut(totals) {
  const ring = (measure, index) => {
    const circle = { cx: 60, cy: 60, r: 54 - index * 13, pathLength: 100 };
    const value = covered(totals, measure);
    const arc = { ...circle, "stroke-dasharray": `${value} 100`, transform: "rotate(-90 60 60)" };
    return [shape("circle.track", circle), value > 0 && shape(`circle.arc.${measure}`, arc)];
  };
  const label = MEASURES.map((measure) => `${share(covered(totals, measure))} of ${measure}`).join(", ");
  return shape(
    "svg.doughnut",
    { viewBox: "0 0 120 120", role: "img", "aria-label": label },
    MEASURES.map(ring),
    shape("text.value", { x: 60, y: 62 }, share(covered(totals, "lines"))),
    shape("text", { x: 60, y: 73 }, "of lines"),
  );
}

// One column for each run. The pointer and the arrow keys pick the run that is read out below.
function timeline({ label, runs, ticks, column, describe, backdrop }) {
  const readout = el("p.readout", { "aria-hidden": true });
  const columns = runs.map((run, index) => el("div.column", { pointerenter: () => pick(index) }, column(run)));
  let picked = runs.length - 1;

  function pick(index) {
    columns[picked].classList.remove("picked");
    picked = Math.max(0, Math.min(runs.length - 1, index));
    columns[picked].classList.add("picked");
    const run = runs[picked];
    const text = `${run.kind}, ${run.ending} · ${describe(run)}`;
    readout.replaceChildren(el("b", `Run ${run.id}`), ` ${text}`);
    plot.setAttribute("aria-valuenow", run.id);
    plot.setAttribute("aria-valuetext", `Run ${run.id}, ${text}`);
  }

  function keydown(event) {
    const index = { ArrowLeft: picked - 1, ArrowRight: picked + 1, Home: 0, End: runs.length }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    pick(index);
  }

  const range = { "aria-valuemin": runs[0].id, "aria-valuemax": runs.at(-1).id };
  const control = { role: "slider", tabindex: 0, "aria-label": label, "data-key": label, keydown };
  const plot = el("div.plot", { ...control, ...range }, backdrop, columns);
  pick(picked);
  const axis = el("div.ticks", { "aria-hidden": true }, ticks.map((tick) => el("span", tick)));
  const dates = el("div.dates", el("span", moment(runs[0].started)), el("span", moment(runs.at(-1).started)));
  return [el("div.timeline", axis, plot, dates), readout];
}

function outcomeChart(runs) {
  const half = Math.ceil(largest(runs.map((run) => sum(run.totals))) / 2) || 1;
  const column = (run) => {
    const parts = STANDINGS.filter((name) => run.totals[name]).map((name) => el(`i.${name}`, { "--count": run.totals[name] }));
    const isCutShort = run.ending === "broken" || run.ending === "cancelled";
    const isSuspect = isCutShort || (run.ending === "failed" && run.problem !== "");
    return [
      isSuspect && el(`span.flag.${run.ending}`, run.ending === "cancelled" ? "×" : "!"),
      el(`span.pile.${isSuspect ? "suspect" : ""}`, { "--share": sum(run.totals) / half / 2 }, parts),
    ];
  };
  const ticks = [half * 2, half, 0].map(number);
  return timeline({ label: "Outcomes by run", runs, ticks, column, describe: (run) => tally(run.totals, STANDINGS) });
}

function coverageChart(runs) {
  const values = runs.flatMap((run) => MEASURES.map((measure) => covered(run.coverage, measure)));
  const floor = Math.min(80, Math.floor(Math.min(...values.filter((value) => value !== null), 100) / 20) * 20);
  const height = (run, measure) => {
    const value = covered(run.coverage, measure);
    return value === null ? null : (value - floor) / (100 - floor);
  };
  const line = (measure) => {
    const points = runs
      .map((run, index) => [index + 0.5, height(run, measure)])
      .filter(([, y]) => y !== null)
      .map(([x, y]) => [x, 1 - y]);
    if (points.length === 0) return null;
    const area = [[points[0][0], 1], ...points, [points.at(-1)[0], 1]];
    return [shape(`polygon.${measure}`, { points: area.join(" ") }), shape(`polyline.${measure}`, { points: points.join(" ") })];
  };
  const dot = (run, measure) => height(run, measure) !== null && el(`i.dot.${measure}`, { "--share": height(run, measure) });
  return timeline({
    label: "Coverage by run",
    runs,
    ticks: [100, (100 + floor) / 2, floor].map((value) => `${value}%`),
    backdrop: shape("svg", { viewBox: `0 0 ${runs.length} 1`, preserveAspectRatio: "none" }, MEASURES.map(line)),
    column: (run) => MEASURES.map((measure) => dot(run, measure)),
    describe: (run) =>
      run.coverage ? MEASURES.map((name) => `${share(covered(run.coverage, name))} of ${name}`).join(", ") : "not measured",
  });
}
