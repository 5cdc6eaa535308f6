import * as vscode from "vscode";

const scheme = "belay";

/** Read-only Markdown documents, which leave no file behind and never ask to be saved. */
export class Pages {
  private readonly texts = new Map<string, string>();
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(scheme, {
    onDidChange: this.changes.event,
    provideTextDocumentContent: ({ path }) => this.texts.get(path) ?? "Run Belay's command again to fill this page.",
  });

  async preview(name: string, markdown: string): Promise<void> {
    const uri = this.put(name, markdown);
    const previewer = vscode.extensions.getExtension("vscode.markdown-language-features");
    if (previewer) await vscode.commands.executeCommand("vscode.openWith", uri, "vscode.markdown.preview.editor");
    else await vscode.window.showTextDocument(uri);
  }

  async source(name: string, markdown: string): Promise<void> {
    await vscode.window.showTextDocument(this.put(name, markdown));
  }

  dispose(): void {
    this.registration.dispose();
    this.changes.dispose();
  }

  private put(name: string, markdown: string): vscode.Uri {
    const uri = vscode.Uri.from({ scheme, path: `/${name}.md` });
    this.texts.set(uri.path, markdown);
    this.changes.fire(uri);
    return uri;
  }
}
