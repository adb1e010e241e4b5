// The single calls of a trace in order of time, a thread above the next.
import { bindKeys, make } from "./dom.js";
import { BOX_HEIGHT, FlameCanvas } from "./flame_canvas.js";
import { FlameView } from "./flame_view.js";
import { formatCount, formatDuration } from "./format.js";
import { TimeOrder } from "./time_order.js";
import { drawRuler } from "./tracks.js";

/** @import {TreeNode} from "./call_tree.js" */
/** @import {Session} from "./session.js" */

class CallsCanvas extends FlameCanvas {
    /** @param {TreeNode} node */
    nameOf(node) {
        const thread = node.parent && !node.name && this.session.profile.threads[node.id];
        return thread ? `${thread.name} ${thread.tid}` : super.nameOf(node);
    }

    /** @param {TreeNode} node */
    figureOf(node) {
        return node.name ? formatDuration(node.duration) : "";
    }

    /** The ruler takes the root's row, and stays there. */
    paint() {
        const context = super.paint(), { palette } = this.session, width = this.content.clientWidth;
        context.globalAlpha = 1;
        context.fillStyle = palette.panel;
        context.fillRect(0, 0, width, BOX_HEIGHT);
        drawRuler({ context, width, height: BOX_HEIGHT - 4, window: this.window }, palette);
        return context;
    }
}

export class CallsView extends FlameView {
    /** @param {Session} session */
    constructor(session) {
        super(session, "calls", "Time order", new CallsCanvas(session));
        const { count, length } = session.profile.calls;
        this.inverts = false;
        this.hint = "Click a call, or hold Ctrl and turn the wheel, to zoom.";
        if (count > length.length) {
            const shortest = length.reduce((a, b) => Math.min(a, b), Infinity);
            this.hint = `These are the ${formatCount(length.length)} longest of ${formatCount(count)} ` +
                `calls, from ${formatDuration(shortest)} up. To see all, export a part with --time.`;
        }
        bindKeys(this.element, {
            r: () => session.chooseRange(this.selected.offset, this.selected.offset + this.selected.total),
        });
    }

    /** @param {TreeNode} node */
    describe(node) {
        return node.name ? super.describe(node) : node.parent ? [make("b", "", this.canvas.nameOf(node))] : [];
    }

    /** @param {number} step */
    neighbour(step) {
        const { tree } = this.canvas, threads = tree.children(tree.root);
        const index = threads.indexOf(this.selected);
        return index < 0 ? super.neighbour(step) : threads[index + step];
    }

    draw() {
        const { tree } = this.canvas;
        if (!(tree instanceof TimeOrder) || tree.query !== this.session.query) {
            const calls = new TimeOrder(this.session);
            this.canvas.show(calls, calls.root);
        }
        super.draw(this.canvas.tree);
    }
}
