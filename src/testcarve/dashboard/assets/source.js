// A file's source, with the lines that no test ran marked, and each function's verdict.

const MARKS = { missed: "not run", partial: "branch not taken", covered: "run" };
const SOURCE_NOTES = {
  changed: "This file has changed since its coverage was measured, so no line is marked. Run `testcarve test --coverage`.",
  missing: "This file is no longer in the project.",
};
let shownPath = null;

async function openSource(path, line, opener) {
  shownPath = path;
  const dialog = byId("source");
  // The button may have been drawn anew by the time that the dialog closes.
  const [panel, selector] = [opener.closest(".card"), `[data-key="${CSS.escape(opener.dataset.key)}"]`];
  dialog.onclose = () => panel.querySelector(selector)?.focus();
  if (!(await attempt("source", refreshSource))) return;
  if (!dialog.open) dialog.showModal();
  const target = line ? dialog.querySelectorAll(".line")[line - 1] : dialog.querySelector(".line.missed, .line.partial");
  (target ?? dialog.querySelector(".listing")).focus();
  target?.scrollIntoView({ block: "center" });
}

async function refreshSource() {
  const source = await transport.request("source", { path: shownPath });
  if (source.path !== shownPath) return;
  const functions = view.protection?.files.find((file) => file.path === source.path)?.functions ?? [];
  const scrolled = byId("source").open ? byId("source").querySelector(".listing").scrollTop : 0;
  draw("source", sourcePanel, source, functions);
  byId("source").querySelector(".listing").scrollTop = scrolled;
}

function sourcePanel(source, functions) {
  const verdicts = new Map(functions.map((found) => [found.line, found]));
  const lines = source.lines.map(({ text, mark = "", untaken = [] }, index) => {
    const verdict = verdicts.get(index + 1);
    const ways = untaken.map((line) => (line < 1 ? "out" : `to line ${line}`)).join(" or ");
    const note = { missed: MARKS.missed, partial: `never went ${ways}` }[mark];
    return el(
      `div.line.${mark}`,
      { tabindex: -1, "data-key": `line ${index + 1}` },
      el("span.number", index + 1),
      el("span.text", text),
      verdict && pill(verdict.verdict, verdict.label),
      note && el("small", note),
    );
  });

  const isMiss = (line) => line?.matches(".missed, .partial");
  const starts = lines.filter((line, index) => isMiss(line) && !isMiss(lines[index - 1]));
  let visited = 0;
  const next = () => starts[++visited % starts.length].scrollIntoView({ block: "center" });
  return [
    el(
      "header",
      el("h2.path", { id: "source-title" }, source.path),
      el("div.aside", Object.entries(MARKS).map(([mark, text]) => key(mark, text))),
      starts.length > 1 && el("button", { "data-key": "next", click: next }, "Next miss"),
      el("button", { "data-key": "close", click: () => byId("source").close() }, "Close"),
    ),
    source.text !== "current" && el("p.alert", withCode(SOURCE_NOTES[source.text])),
    el("div.listing", { tabindex: 0, role: "region", "aria-label": "Source", "data-key": "listing" }, lines),
  ];
}
