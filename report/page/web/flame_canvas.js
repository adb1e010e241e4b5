// Draws the part of a tree that is in sight as boxes, and finds the box under the pointer.
import { clamp, drawFitted, freshContext, make } from "./dom.js";
import { formatGrowth } from "./format.js";

/** @import {CallTree, TreeNode} from "./call_tree.js" */
/** @import {Session} from "./session.js" */

export const BOX_HEIGHT = 20;
const GLIDE_MS = 160;

/** @param {TreeNode} node */
function extentOf(node) {
    return { from: node.offset, to: node.offset + Math.max(node.total, 1) };
}

export class FlameCanvas {
    /** @param {Session} session */
    constructor(session) {
        this.session = session;
        /** @type {CallTree} */
        this.tree = session.tree;
        this.selected = this.zoomed = this.tree.root;
        /** The offsets at the left and the right edge: where they will be, and where they are. */
        this.goal = this.window = extentOf(this.zoomed);
        this.animation = 0;
        this.wasDragged = false;
        this.surface = make("canvas", "");
        this.content = make("div", "", this.surface);
        this.element = make("div", "flame", this.content);
        this.element.tabIndex = 0;
        this.element.onscroll = () => this.paint();
        this.listenToPointer();
    }

    listenToPointer() {
        const { surface } = this;
        /** @param {number} pixels */
        const pan = (pixels) => {
            const length = this.goal.to - this.goal.from;
            this.moveTo(this.goal.from + pixels / surface.clientWidth * length, length, false);
        };
        let grabbed = 0, last = 0;
        surface.addEventListener("pointerdown", (event) => {
            grabbed = last = event.clientX;
            this.wasDragged = false;
        });
        surface.addEventListener("pointermove", (event) => {
            if (event.buttons && (this.wasDragged ||= Math.abs(event.clientX - grabbed) > 4))
                pan(last - event.clientX);
            last = event.clientX;
        });
        surface.addEventListener("wheel", (event) => {
            if (event.ctrlKey || event.metaKey)
                this.magnify(2 ** clamp(-event.deltaY / 50, -1, 1), event.offsetX / surface.clientWidth);
            else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
                pan(event.deltaX);
            else
                return;
            event.preventDefault();
        }, { passive: false });
    }

    get isZoomed() {
        return this.zoomed !== this.tree.root || this.goal.to - this.goal.from < this.tree.root.total;
    }

    /**
     * @param {CallTree} tree
     * @param {TreeNode} zoomed
     */
    show(tree, zoomed) {
        cancelAnimationFrame(this.animation);
        this.tree = tree;
        this.zoomed = zoomed;
        this.goal = this.window = extentOf(zoomed);
    }

    /** @param {TreeNode} node */
    zoomTo(node) {
        const { from, to } = extentOf(node);
        this.zoomed = node;
        this.moveTo(from, to - from, true);
    }

    /**
     * @param {number} factor
     * @param {number} [fixed] The share of the width at which nothing moves. Else, the selection.
     */
    magnify(factor, fixed) {
        const { from, to } = this.goal, length = Math.max((to - from) / factor, 1);
        const share = fixed ?? clamp((this.selected.offset + this.selected.total / 2 - from) / (to - from), 0, 1);
        this.moveTo(from + share * (to - from - length), length, fixed === undefined);
    }

    /**
     * Scrolls, pans and zooms no more than it takes to see the box.
     * @param {TreeNode} node
     */
    reveal(node) {
        const { element, goal: { from, to } } = this, end = node.offset + node.total;
        const isNarrow = node.total / (to - from) * element.clientWidth < 3;
        const length = isNarrow ? 30 * Math.max(node.total, 1) : to - from;
        if (isNarrow || (node.total < length && (end <= from || node.offset >= to)))
            this.moveTo((node.offset + end - length) / 2, length, true);
        else if (end <= from || node.offset >= to)
            this.zoomTo(node);
        else
            this.paint();
        const top = (node.depth - 2) * BOX_HEIGHT;
        element.scrollTop = clamp(element.scrollTop, top + 5 * BOX_HEIGHT - element.clientHeight, top);
    }

    /**
     * @param {number} from
     * @param {number} length
     * @param {boolean} glides
     */
    moveTo(from, length, glides) {
        const whole = extentOf(this.tree.root), before = this.window, start = performance.now();
        length = Math.min(length, whole.to - whole.from);
        from = clamp(from, whole.from, whole.to - length);
        const goal = this.goal = this.window = { from, to: from + length };
        while (this.zoomed.parent && (this.zoomed.offset > from || extentOf(this.zoomed).to < goal.to))
            this.zoomed = this.zoomed.parent;
        cancelAnimationFrame(this.animation);
        this.paint();
        const step = () => {
            const left = Math.max(1 - (performance.now() - start) / GLIDE_MS, 0) ** 3;
            this.window = {
                from: goal.from + left * (before.from - goal.from),
                to: goal.to + left * (before.to - goal.to),
            };
            this.paint();
            this.animation = left && requestAnimationFrame(step);
        };
        if (glides && !matchMedia("(prefers-reduced-motion)").matches)
            this.animation = requestAnimationFrame(step);
    }

    /** @param {TreeNode} node */
    nameOf(node) {
        return this.session.nameText(node.name);
    }

    /** @param {TreeNode} node */
    figureOf(node) {
        return node.change ? formatGrowth(node.change.old, node.change.new) : this.session.shareText(node.total);
    }

    /**
     * Visits the boxes from left to right. Of those within one pixel, it takes only the first.
     * @param {(node: TreeNode, left: number, right: number) => void} visit
     */
    eachBox(visit) {
        const width = this.content.clientWidth, { from, to } = this.window;
        const scale = width / (to - from);
        /** @type {number[]} By depth. */
        const covered = [];
        const levels = [[this.tree.root].values()];
        while (levels.length) {
            const node = levels[levels.length - 1].next().value;
            if (!node || node.offset >= to) {
                levels.pop();
                continue;
            }
            const left = Math.max((node.offset - from) * scale, 0);
            const right = Math.min((node.offset + node.total - from) * scale, width);
            if (right <= (covered[node.depth] ?? 0))
                continue;
            covered[node.depth] = Math.max(right, left + 1);
            visit(node, left, covered[node.depth]);
            if (right - left >= 0.25)
                levels.push(this.tree.children(node).values());
        }
        return covered.length;
    }

    /** @param {MouseEvent} event */
    nodeAt({ offsetX: x, offsetY: y }) {
        const depth = Math.floor((y + this.element.scrollTop) / BOX_HEIGHT);
        /** @type {TreeNode[]} */
        const hits = [];
        this.eachBox((node, left, right) => {
            if (node.depth === depth && left <= x && x < right)
                hits.push(node);
        });
        return hits.pop();
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {TreeNode} node
     * @param {number} x
     * @param {number} y
     * @param {number} width
     */
    paintBox(context, node, x, y, width) {
        const { palette, matches } = this.session;
        const isOuter = node.depth < this.zoomed.depth && node.offset <= this.zoomed.offset &&
            node.total >= this.zoomed.total;
        const isMatch = matches?.names[node.name];
        const isDimmed = !node.name || (matches && !isMatch);
        context.globalAlpha = isOuter && !isMatch ? 0.5 : 1;
        const fill = node.change ? palette.changeShade(node.change) : palette.boxes[palette.inkOf[node.name]];
        context.fillStyle = isMatch ? palette.match : isDimmed ? palette.dimmed : fill;
        if (width < 4) {
            context.fillRect(x, y, Math.max(width - 0.5, 0.8), BOX_HEIGHT - 1);
        } else {
            context.beginPath();
            context.roundRect(x, y, width - 1, BOX_HEIGHT - 1, 2.5);
            context.fill();
        }
        context.globalAlpha = isOuter ? 0.75 : 1;
        context.fillStyle = isMatch ? palette.onMatch : palette.text;
        const text = this.nameOf(node), middle = y + BOX_HEIGHT / 2;
        drawFitted(context, text, x + 5, middle, width - 9);
        if (width > 160 && context.measureText(text).width < width - 80) {
            context.globalAlpha = 0.6;
            const label = this.figureOf(node);
            context.fillText(label, x + width - 7 - context.measureText(label).width, middle);
        }
        if (node === this.selected && node.parent) {
            context.globalAlpha = 1;
            context.strokeRect(x + 0.75, y + 0.75, Math.max(width - 2.5, 1), BOX_HEIGHT - 2.5);
        }
    }

    paint() {
        const { element, content, session: { palette } } = this;
        const height = element.clientHeight, top = element.scrollTop;
        const context = freshContext(this.surface, content.clientWidth, height);
        context.font = `12px ${palette.font}`;
        context.strokeStyle = palette.text;
        context.lineWidth = 1.5;
        const depth = this.eachBox((node, left, right) => {
            const y = node.depth * BOX_HEIGHT - top;
            if (y > -BOX_HEIGHT && y < height)
                this.paintBox(context, node, left, y, right - left);
        });
        // While it glides, the graph keeps the height that it will have.
        if (this.window.from === this.goal.from && this.window.to === this.goal.to)
            content.style.height = `${Math.max((depth + 1) * BOX_HEIGHT, height)}px`;
        return context;
    }
}
