// The panels that list tests.

function failingPanel(tests) {
  const item = (test) =>
    el(
      "details.failure",
      el("summary", { "data-key": test.id }, pill(test.standing), named(test.id), el("span.error", test.error)),
      el("pre", test.detail || test.error || "The runner gave no detail."),
    );
  return tests.length > 0 && [heading("Failing", counted(tests.length, "test")), el("div.scroll", tests.map(item))];
}

function ranking(tests, field, show, tone) {
  const item = (test) => el("li", named(test.id), el("span.figure", show(test[field]), meter(tone, test[field] / tests[0][field])));
  return el("ol.ranking", tests.map(item));
}

function slowestPanel(tests) {
  return [heading("Slowest", "duration"), tests.length ? ranking(tests, "seconds", duration, "lines") : hint("No test has been timed.")];
}

function hungriestPanel(tests) {
  const unmeasured = hint("Not measured yet. Run `testcarve test --memory`.");
  return [heading("Hungriest", "peak memory"), tests.length ? ranking(tests, "peak_bytes", size, "branches") : unmeasured];
}

function flakyPanel(tests) {
  const seen = (test) => {
    if (!test.passes || !test.failures) return `in run ${test.flaked_in}`;
    const counts = { passed: test.passes, failed: test.failures };
    return [tally(counts, STANDINGS), stack(counts, STANDINGS)];
  };
  const items = tests.map((test) => el("li", named(test.id), el("span.figure", seen(test))));
  const none = hint("No test has lately both passed and failed on the same code.");
  return [heading("Flaky", "both outcomes, same code"), tests.length ? el("ol.ranking.scroll", items) : none];
}
