import { commands, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

const PREVIEW_COMMAND = "yamaa.preview";

let client;

export async function activate(context) {
  const previews = window.createOutputChannel("yamaa preview");

  async function showPreview(command, args, next) {
    if (!workspace.isTrusted) {
      return window.showWarningMessage("A preview runs the project's functions, so it requires a trusted workspace.");
    }
    previews.replace(await next(command, args));
    previews.show(true);
  }

  async function restartServer() {
    await deactivate();
    const command = workspace.getConfiguration("yamaa").get("executable");
    // Windows searches the working directory before PATH, so that must not be the study's directory.
    const server = { command, args: ["lsp"], options: { cwd: context.extensionPath } };
    client = new LanguageClient("yamaa", "yamaa", server, {
      documentSelector: [{ scheme: "file", language: "yaml" }],
      initializationOptions: { displaysPreviews: true },
      middleware: { executeCommand: showPreview },
    });
    try {
      await client.start();
    } catch {
      window.showErrorMessage(`"${command} lsp" did not start. Install yamaa-py[lsp], or set yamaa.executable.`);
    }
  }

  function previewColumn({ document, selection: { active } }) {
    return commands.executeCommand(PREVIEW_COMMAND, document.uri.toString(), active.line, active.character);
  }

  context.subscriptions.push(
    previews,
    commands.registerTextEditorCommand("yamaa.previewColumn", previewColumn),
    commands.registerCommand("yamaa.restartServer", restartServer),
    workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("yamaa.executable") && restartServer()),
  );
  await restartServer();
}

export async function deactivate() {
  if (client?.isRunning()) {
    await client.stop();
  }
}
