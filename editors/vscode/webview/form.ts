// Draws the fields that the server asks for.
import type { Field } from "../src/protocol";
import { el } from "./dom";

export function form(fields: Field[], submit: (answers: Record<string, string>) => void): HTMLFormElement {
  const rows = fields.map((field) => {
    const control = controlOf(field);
    return { field, control, row: el("label", {}, el("span", {}, field.label), control) };
  });
  const showRelevant = () => {
    const destination = rows.find(({ field }) => field.name === "destination")?.control.value ?? "";
    for (const { field, row } of rows) row.hidden = field.shown_for?.includes(destination) === false;
  };
  const onsubmit = (event: Event) => {
    event.preventDefault();
    submit(Object.fromEntries(rows.map(({ field, control }) => [field.name, control.value])));
  };
  showRelevant();
  const button = el("button", {}, "Generate");
  return el("form", { onsubmit, onchange: showRelevant }, el("fieldset", {}, ...rows.map(({ row }) => row), button));
}

function controlOf({ name, value, options, hint = "" }: Field): HTMLInputElement | HTMLSelectElement {
  if (!options) return el("input", { name, value, placeholder: hint, spellcheck: false });
  return el("select", { name }, ...options.map(([own, label]) => new Option(label, own, own === value, own === value)));
}
