// Which model is asked, and the editor's own. No workspace can make that choice, so it is no setting.
import * as vscode from "vscode";
import type { Folder } from "./folder";
import { inform, messageOf, pick } from "./messages";
import type { Choice, ModelAnswer, ModelRequest } from "./protocol";

const CHOICE = "model";
const CHARACTERS_A_TOKEN = 4;

export async function chosenModel(context: vscode.ExtensionContext): Promise<{ choice: Choice; key?: string }> {
  const choice = context.globalState.get<Choice>(CHOICE, {});
  return { choice, key: choice.provider && (await context.secrets.get(choice.provider)) };
}

export async function chooseModel(context: vscode.ExtensionContext, folder: Folder): Promise<void> {
  const providers = (await folder.execute("providers", {})).map((about) => ({ label: about.label, about }));
  const own = { label: "As in my testcarve settings", about: undefined };
  const { about } = await pick([...providers, own], "Which provider?");
  let choice: Choice = {};
  if (about?.has_address) {
    const base_url = await typed({ prompt: `The address of ${about.label}`, value: about.url ?? "" });
    choice = { provider: about.name, base_url, model: await typed({ prompt: "The name of the model" }) };
    const prompt = `The key. It is kept in VS Code's secret storage. If empty, ${about.key_variable} or the keyring`;
    const key = await typed({ prompt, password: true, validateInput: undefined });
    await (key ? context.secrets.store(about.name, key) : context.secrets.delete(about.name));
  } else if (about) {
    const models = (await vscode.lm.selectChatModels()).map(({ name, vendor, id }) => ({
      label: name,
      description: vendor,
      id,
    }));
    if (!models.length) throw new Error("the editor has no model. Install one, such as Copilot, and sign in.");
    choice = { provider: about.name, model: (await pick(models, "Which model?")).id };
  }
  await context.globalState.update(CHOICE, choice);
  void inform(`the model is ${choice.model ?? "the one in your testcarve settings"}.`);
}

/** The request has passed the server's gates. */
export async function askEditorsModel(
  request: ModelRequest,
  hear: (text: string) => void,
  cancelled: vscode.CancellationToken,
): Promise<ModelAnswer> {
  const work = new vscode.CancellationTokenSource();
  const listening = cancelled.onCancellationRequested(() => work.cancel());
  const silence = setTimeout(() => work.cancel(), request.timeout * 1000);
  let text = "";
  try {
    const [model] = await vscode.lm.selectChatModels(request.model ? { id: request.model } : {});
    if (!model) return { error: "there is none of that name. Choose another" };
    const messages = [request.system, request.user].map((each) => vscode.LanguageModelChatMessage.User(each));
    const response = await model.sendRequest(messages, { justification: "To write and improve tests." }, work.token);
    for await (const piece of response.text) {
      silence.refresh();
      hear(piece);
      if ((text += piece).length > 2 * CHARACTERS_A_TOKEN * request.maxTokens) return { text, ending: "cut off" };
    }
    return work.token.isCancellationRequested ? { error: "it fell silent" } : { text, ending: "done" };
  } catch (error) {
    return { error: work.token.isCancellationRequested ? "it fell silent" : messageOf(error) };
  } finally {
    clearTimeout(silence);
    listening.dispose();
    work.cancel();
  }
}

async function typed(options: vscode.InputBoxOptions): Promise<string> {
  const validateInput = (text: string) => (text.trim() ? null : "It cannot be empty");
  const text = await vscode.window.showInputBox({ ignoreFocusOut: true, validateInput, ...options });
  if (text === undefined) throw new vscode.CancellationError();
  return text.trim();
}
