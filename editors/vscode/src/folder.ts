// One folder of the workspace, with its own settings, executable and server.
import { randomUUID } from "node:crypto";
import { existsSync, realpathSync, statSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { ExecuteCommandRequest, WorkDoneProgress } from "vscode-languageclient/node";
import { Client, clientOptions } from "./client";
import { answerFromModel } from "./conversations";
import { answerFromDebugger } from "./debuggers";
import { describe, findExecutable } from "./executable";
import { messageOf, warn } from "./messages";
import type { Commands, Notifications, Recording, Status } from "./protocol";

/** A folder tells these to whoever listens, as its server tells them to it. */
export type News = { [Name in keyof Notifications]: { name: Name; content: Notifications[Name] } }[keyof Notifications];

export interface Watcher {
  token?: vscode.CancellationToken;
  report?: (message: string) => void;
}

export const RESTRICTED = "it runs the project's code, and this workspace is in Restricted Mode. Trust it to go on.";

const NEWS: News["name"][] = ["status", "changed", "recording", "runStarted", "runOutput", "runEnded", "reply"];
const STARTING: Status = { state: "empty", summary: "starting…", details: [] };
const SECONDS_TO_STOP = 10;

export class Folder {
  readonly output: vscode.LogOutputChannel;
  status = STARTING;
  recording: Recording | null = null;
  languages: string[] = [];
  /** The project's, which the paths from the server start at. */
  root: vscode.Uri;
  private client?: Client;
  private turn = Promise.resolve();

  constructor(
    readonly workspace: vscode.WorkspaceFolder,
    private readonly listener: (folder: Folder, news: News) => void,
  ) {
    this.root = workspace.uri;
    this.output = vscode.window.createOutputChannel(`testcarve: ${workspace.name}`, { log: true });
  }

  get isServed(): boolean {
    return this.client?.isRunning() ?? false;
  }

  get settings(): vscode.WorkspaceConfiguration {
    return vscode.workspace.getConfiguration("testcarve", this.workspace);
  }

  file(fromRoot: string): vscode.Uri {
    return vscode.Uri.joinPath(this.root, fromRoot);
  }

  restart(): Promise<void> {
    return (this.turn = this.turn.then(() => this.stop()).then(() => this.start()));
  }

  close(): Promise<void> {
    return (this.turn = this.turn.then(() => this.stop()).then(() => this.output.dispose()));
  }

  async execute<Name extends keyof Commands>(
    name: Name,
    argument: Commands[Name][0],
    { token, report }: Watcher = {},
  ): Promise<Commands[Name][1]> {
    await this.turn;
    if (!this.client) throw new Error(`it is off in ${this.workspace.name}: ${this.status.details.join(" ")}`);
    const workDoneToken = randomUUID();
    const listening = this.client.onProgress(WorkDoneProgress.type, workDoneToken, (progress) => {
      if (progress.kind === "report" && progress.message) report?.(progress.message);
    });
    try {
      const request = { command: `testcarve.${name}`, arguments: [argument], ...(report && { workDoneToken }) };
      return (await this.client.sendRequest(ExecuteCommandRequest.type, request, token)) as Commands[Name][1];
    } finally {
      listening.dispose();
    }
  }

  /** In a notification that shows its progress, and can cancel it. */
  executeVisibly<Name extends keyof Commands>(title: string, name: Name, argument: Commands[Name][0]) {
    const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
    return vscode.window.withProgress(options, (progress, token) =>
      this.execute(name, argument, { token, report: (message) => progress.report({ message }) }),
    );
  }

  private async start(): Promise<void> {
    if (!vscode.workspace.isTrusted) return this.turnOff("off in Restricted Mode", RESTRICTED);
    if (!this.settings.get("enabled")) return this.turnOff("off", "the setting testcarve.enabled is off.");
    this.tell({ name: "status", content: STARTING });
    try {
      await this.connect();
    } catch (error) {
      await this.stop();
      this.turnOff("cannot start", messageOf(error));
      void this.offerFix(`cannot start in ${this.workspace.name}: ${messageOf(error)}`);
    }
  }

  private async connect(): Promise<void> {
    const cwd = this.workspace.uri.fsPath;
    const command = findExecutable(cwd, this.settings.get("executable", "").trim());
    const root = this.settings.get("root", "").trim();
    if (root) checkRoot(path.resolve(cwd, root));
    const { version, languages } = await describe(command, cwd);
    this.output.info(`testcarve ${version} at ${command}`);
    const server = { command, args: ["lsp", ...(root ? [`--root=${root}`] : [])], options: { cwd } };
    const options = clientOptions(this.workspace, languages, this.output, () => this.lose(client));
    const client: Client = new Client("testcarve", "testcarve", server, options);
    for (const name of NEWS)
      client.onNotification(`testcarve/${name}`, (content: unknown) => this.tell({ name, content } as News));
    client.onRequest("testcarve/debugger", answerFromDebugger);
    client.onRequest("testcarve/model", answerFromModel);
    this.languages = languages;
    await client.start();
    const about = client.initializeResult?.capabilities.experimental as { testcarve: { root: string } };
    [this.client, this.root] = [client, asOpened(this.workspace.uri, vscode.Uri.parse(about.testcarve.root))];
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose(SECONDS_TO_STOP * 1000).catch((error) => this.output.warn(messageOf(error)));
    this.forgetWork();
  }

  private lose(client: Client): void {
    if (client !== this.client) return;
    this.client = undefined;
    this.forgetWork();
    this.turnOff("stopped", "its server has stopped. The output may say why; Refresh starts it again.");
    void this.offerFix(`the server of ${this.workspace.name} has stopped.`);
  }

  private forgetWork(): void {
    this.tell({ name: "recording", content: { state: null } });
    this.tell({ name: "runEnded", content: { summary: "the server has stopped", results: [], frames: {} } });
  }

  private turnOff(summary: string, why: string): void {
    this.languages = [];
    this.output.info(why);
    this.tell({ name: "status", content: { state: "disabled", summary, details: [why] } });
    this.tell({ name: "changed", content: {} });
  }

  private async offerFix(problem: string): Promise<void> {
    const choice = await warn(problem, "Try Again", "Open Settings", "Show Output");
    if (choice === "Try Again") await this.restart();
    if (choice === "Open Settings") await vscode.commands.executeCommand("workbench.action.openSettings", "testcarve");
    if (choice === "Show Output") this.output.show();
  }

  private tell(news: News): void {
    if (news.name === "status") this.status = news.content;
    if (news.name === "recording") this.recording = news.content.state;
    this.listener(this, news);
  }
}

function checkRoot(root: string): void {
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`the setting testcarve.root names ${root}, which is no folder. Correct it, or empty it.`);
  }
}

/** The server resolves links. By that name, the editor would open each file a second time. */
function asOpened(folder: vscode.Uri, root: vscode.Uri): vscode.Uri {
  const named = path.resolve(folder.fsPath, path.relative(realpathSync(folder.fsPath), root.fsPath));
  return existsSync(named) && realpathSync(named) === root.fsPath ? vscode.Uri.file(named) : root;
}
