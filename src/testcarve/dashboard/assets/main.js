// Keeps the page in step with the project, and works the buttons.

const PULSE_MILLISECONDS = 1000;
const view = { stamp: null, overview: null, protection: null };
const alerts = new Map();

function setAlert(topic, text) {
  if (text) alerts.set(topic, text);
  else alerts.delete(topic);
  draw("alerts", (texts) => texts.map((each) => el("p.alert", withCode(each))), [...new Set(alerts.values())]);
}

async function attempt(topic, action) {
  try {
    await action();
    setAlert(topic, "");
    return true;
  } catch (error) {
    setAlert(topic, error.message);
    return false;
  }
}

function drawAll() {
  const { project, status, history } = view.overview;
  document.title = `${project}: ${status.headline} · testcarve`;
  byId("project").textContent = project;
  draw("headline", headlinePanel, status.state, status.headline, status.latest_run);
  byId("cards").hidden = status.latest_run === null;
  if (status.latest_run === null) return;
  const changes = history.find((run) => run.id === status.latest_run.id)?.changes ?? {};
  draw("outcomes", outcomesPanel, status.totals);
  draw("coverage", coveragePanel, status.coverage, changes, status.files.filter((file) => file.text !== "current").length);
  draw("protection", protectionPanel, view.protection);
  draw("failing", failingPanel, status.failing);
  draw("outcome-history", outcomeHistoryPanel, history);
  draw("coverage-history", coverageHistoryPanel, history);
  draw("slowest", slowestPanel, status.slowest);
  draw("hungriest", hungriestPanel, status.hungriest);
  draw("flaky", flakyPanel, status.flaky);
  draw("gaps", gapsPanel, view.protection, status.files);
  draw("files", filesPanel, status.files, view.protection);
  draw("runs", runsPanel, history);
}

function showActivity({ phase, scope, problem }) {
  // Unlike `disabled`, this leaves the focus on the button that was pressed.
  byId("run-all").ariaDisabled = byId("run-affected").ariaDisabled = phase !== "idle";
  byId("cancel").ariaDisabled = phase !== "running";
  showPhase(phase, { idle: "Live", running: `Running ${scope} tests…`, cancelling: "Cancelling…" }[phase]);
  setAlert("run", problem);
}

function showPhase(phase, text) {
  byId("activity").dataset.phase = phase;
  draw("activity", () => text, text);
}

async function refresh() {
  const pulse = await transport.request("pulse");
  if (pulse.stamp !== view.stamp) {
    view.overview = await transport.request("overview");
    for (const notice of view.overview.notices) setAlert(notice, notice);
    drawAll();
  }
  if (transport.live) showActivity(pulse.activity);
  else showPhase("report", `Report of ${moment(pulse.made)}`);
  if (pulse.stamp === view.stamp) return;
  view.protection = await transport.request("protection");
  drawAll();
  view.stamp = pulse.stamp;
  if (byId("source").open) await attempt("source", refreshSource);
}

async function follow() {
  if (!(await attempt("connection", refresh))) showPhase("offline", "Out of date");
  if (transport.live) setTimeout(follow, PULSE_MILLISECONDS);
}

function offer(id, name, parameters) {
  const button = byId(id);
  button.hidden = !transport.live;
  button.addEventListener("click", () => {
    if (button.ariaDisabled === "true") return;
    attempt("action", async () => showActivity(await transport.request(name, parameters)));
  });
}

function offerThemes() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    byId("theme").ariaPressed = isDark;
  };
  if (transport.followTheme) return transport.followTheme(setDark);
  system.addEventListener("change", () => setDark(system.matches));
  byId("theme").addEventListener("click", () => setDark(byId("theme").ariaPressed !== "true"));
  setDark(system.matches);
}

offerThemes();
offer("run-all", "run", { scope: "all" });
offer("run-affected", "run", { scope: "affected" });
offer("cancel", "cancel");
follow();
