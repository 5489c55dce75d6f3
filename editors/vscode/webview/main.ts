// The page that generates tests: first a short form, then the preview.
import { el, fill } from "./dom";
import { activity, ask, work } from "./editor";
import { form } from "./form";
import { Review } from "./review";

const heading = el("h1", {}, "Generate tests");
const options = el("details", { open: true, hidden: true });
const result = el("div", {});

async function generate(answers?: Record<string, string>): Promise<void> {
  await work(async () => {
    fill(result);
    const preview = await ask("propose", { answers });
    options.open = preview.tests.length === 0;
    fill(result, new Review(preview).element);
  }, true);
}

async function begin(): Promise<void> {
  let isAsked = true;
  await work(async () => {
    const { title, fields } = await ask("form", {});
    heading.textContent = `Tests for ${title}`;
    isAsked = fields.length > 0;
    options.hidden = !isAsked;
    fill(
      options,
      el("summary", {}, "Options"),
      form(fields, (answers) => void generate(answers)),
    );
  });
  if (isAsked) options.querySelector("button")?.focus();
  else await generate();
}

fill(document.body, heading, options, activity, result);
void begin();
