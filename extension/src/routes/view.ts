import * as vscode from "vscode";
import type { Monitor } from "../activity/monitor";
import type { Daemon } from "../daemon/daemon";
import type { Log } from "../log";
import type { Provider } from "../protocol.generated";
import { yourProviders } from "../setup/providers";
import { line } from "../text/escape";
import { rowOf, type Node } from "./nodes";

const viewId = "belay.routes";
const mimeType = `application/vnd.code.tree.${viewId}`;

/** Routes with their models in order, and providers, each with its health. */
export class RoutesView implements vscode.TreeDataProvider<Node>, vscode.TreeDragAndDropController<Node> {
  readonly dragMimeTypes = [mimeType];
  readonly dropMimeTypes = [mimeType];
  private readonly changes = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changes.event;
  private readonly view = vscode.window.createTreeView(viewId, { treeDataProvider: this, dragAndDropController: this });
  private readonly subscriptions: vscode.Disposable;
  private providers: Provider[] = [];
  private dragged?: Node;
  private shown = "";

  constructor(
    private readonly daemon: Daemon,
    private readonly monitor: Monitor,
    private readonly log: Log,
  ) {
    this.subscriptions = vscode.Disposable.from(
      this.view,
      this.changes,
      monitor.onChange(() => this.redraw()),
      daemon.onChanged(() => this.readProviders()),
      this.view.onDidChangeVisibility(() => this.readProviders()),
    );
  }

  async show(): Promise<void> {
    await vscode.commands.executeCommand(`${viewId}.focus`);
  }

  /** The row that has the keyboard. A key's command is told of no row, and the stable API tells only of selection. */
  async focused(): Promise<Node | undefined> {
    await vscode.commands.executeCommand("list.select");
    const [node] = this.view.selection;
    // Selecting a route also folds it.
    if (node?.kind === "route") await this.view.reveal(node, { expand: true, focus: true });
    return node;
  }

  /** Keeps the keyboard on a row that has just been changed. */
  async follow(node: Node): Promise<void> {
    await this.monitor.readNow();
    await this.view.reveal(node, { focus: true });
  }

  getChildren(parent?: Node): Node[] {
    if (parent?.kind === "route") return parent.route.targets.map((target) => ({ ...parent, kind: "model", target }));
    if (parent?.kind === "providers") return this.providers.map((provider) => ({ kind: "provider", provider }));
    if (parent) return [];
    const routes = (this.monitor.picture.status?.routes ?? []).map((route): Node => ({ kind: "route", route }));
    return this.providers.length > 0 ? [...routes, { kind: "providers" }] : routes;
  }

  getParent(node: Node): Node | undefined {
    if (node.kind === "model") return { kind: "route", route: node.route };
    return node.kind === "provider" ? { kind: "providers" } : undefined;
  }

  getTreeItem(node: Node): vscode.TreeItem {
    const { id, label, description, tooltip, icon, trouble, context } = this.row(node);
    const { Expanded, None } = vscode.TreeItemCollapsibleState;
    const state = node.kind === "route" || node.kind === "providers" ? Expanded : None;
    return Object.assign(new vscode.TreeItem(line(label), state), {
      id,
      description: line(description),
      tooltip,
      contextValue: context,
      accessibilityInformation: { label: line(`${label} ${description}`) },
      iconPath: new vscode.ThemeIcon(icon, trouble ? new vscode.ThemeColor("list.warningForeground") : undefined),
    });
  }

  handleDrag([node]: readonly Node[]): void {
    this.dragged = node;
  }

  async handleDrop(onto: Node | undefined): Promise<void> {
    await vscode.commands.executeCommand("belay.placeModel", this.dragged, onto);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private row(node: Node) {
    return rowOf(node, this.monitor.picture.status?.targets ?? [], Date.now());
  }

  /** Only while the view is seen, since it reads the keychain for every preset. */
  private readProviders(): void {
    if (!this.view.visible) return;
    yourProviders(this.daemon).then((providers) => {
      this.providers = providers;
      this.redraw();
    }, this.log.caught);
  }

  /** Most events change no row, and a redraw would close a tooltip or end a drag. */
  private redraw(): void {
    const nodes = this.getChildren().flatMap((node) => [node, ...this.getChildren(node)]);
    const rows = JSON.stringify(nodes.map((node) => this.row(node)));
    if (rows === this.shown) return;
    this.shown = rows;
    this.changes.fire(undefined);
  }
}
