// The conversations with a model that are under way. Outside one, no server can use the editor's model.
import type * as vscode from "vscode";
import type { ModelAnswer, ModelRequest } from "./protocol";
import { askEditorsModel } from "./models";

export const conversations = new Map<string, { hear: (text: string) => void; token: vscode.CancellationToken }>();

export async function answerFromModel(request: ModelRequest): Promise<ModelAnswer> {
  const own = conversations.get(request.conversation);
  return own ? askEditorsModel(request, own.hear, own.token) : { error: "the user has not asked for it" };
}
