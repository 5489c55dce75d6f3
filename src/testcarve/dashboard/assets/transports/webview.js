// Asks the editor that shows the page, which passes each request on to the language server.
const transport = (() => {
  const editor = acquireVsCodeApi();
  const waiting = new Map();
  let last = 0;
  addEventListener("message", ({ data: { id, answer, error } }) => {
    waiting.get(id)?.(error === undefined ? answer : Promise.reject(new Error(error)));
    waiting.delete(id);
  });
  return {
    live: true,
    followTheme(setDark) {
      const follow = () => setDark(!/light/.test(document.body.dataset.vscodeThemeKind));
      new MutationObserver(follow).observe(document.body, { attributeFilter: ["data-vscode-theme-kind"] });
      follow();
    },
    request: (name, parameters = {}) =>
      new Promise((resolve) => {
        waiting.set(++last, resolve);
        editor.postMessage({ id: last, name, parameters });
      }),
  };
})();
