// The flame graph, with its root on top.
import { bindKeys, make, makeFacts, showTooltip } from "./dom.js";
import { Finder } from "./finder.js";
import { FlameCanvas } from "./flame_canvas.js";

/** @import {CallTree, TreeNode} from "./call_tree.js" */
/** @import {Session} from "./session.js" */

export class FlameView {
    /** @param {Session} session */
    constructor(session, id = "flame", title = "Flame graph", canvas = new FlameCanvas(session)) {
        this.id = id;
        this.title = title;
        this.inverts = true;
        this.session = session;
        this.finder = new Finder();
        this.canvas = canvas;
        this.selected = canvas.tree.root;
        this.element = this.focusTarget = this.canvas.element;
        Object.assign(this.element, { id: this.id, role: "application", ariaLabel: this.title });
        this.listen();
    }

    listen() {
        const { canvas } = this;
        bindKeys(this.element, {
            "ArrowUp": () => this.select(this.selected.parent),
            "ArrowDown": () => this.select(canvas.tree.children(this.selected)[0]),
            "ArrowLeft": () => this.select(this.neighbour(-1)),
            "ArrowRight": () => this.select(this.neighbour(1)),
            "Home": () => this.select(canvas.tree.root),
            "Enter": () => canvas.zoomTo(this.selected),
            "+": () => canvas.magnify(2),
            "=": () => canvas.magnify(2),
            "-": () => canvas.magnify(1 / 2),
            "Escape": () => canvas.isZoomed && canvas.zoomTo(canvas.tree.root),
            "e": () => this.select(canvas.tree.hottest(this.selected)),
        });
        canvas.surface.onclick = (event) => {
            const node = canvas.nodeAt(event);
            if (node && !canvas.wasDragged) {
                this.mark(node);
                canvas.zoomTo(node);
                showTooltip(event);
            }
        };
        canvas.surface.onpointermove = (event) => {
            const node = event.buttons ? undefined : canvas.nodeAt(event);
            canvas.surface.style.cursor = node ? "pointer" : "";
            showTooltip(event, node ? this.describe(node) : []);
        };
        canvas.surface.onpointerleave = (event) => showTooltip(event);
    }

    /** @param {TreeNode} node */
    describe(node) {
        const { session } = this, { names, paths } = session.profile;
        const gap = session.query.series.gaps.find(({ path }) => paths.name[path] === node.name);
        const facts = session.figures(node);
        if (names.module[node.name])
            facts.push(["Module", names.module[node.name]]);
        return [make("b", "", this.canvas.nameOf(node)), makeFacts(facts),
            make("p", "faint", gap?.advice ?? names.full[node.name])];
    }

    /**
     * The next box in the selected one's row.
     * @param {number} step
     */
    neighbour(step) {
        const { tree } = this.canvas, { depth } = this.selected;
        for (let from = this.selected; from.parent; from = from.parent) {
            const siblings = tree.children(from.parent), index = siblings.indexOf(from);
            const waiting = step > 0 ? siblings.slice(index + 1).reverse() : siblings.slice(0, index);
            for (let node; (node = waiting.pop());) {
                if (node.depth === depth)
                    return node;
                const children = tree.children(node);
                for (const child of step > 0 ? [...children].reverse() : children)
                    waiting.push(child);
            }
        }
        return null;
    }

    /** @param {TreeNode} node */
    mark(node) {
        this.selected = this.canvas.selected = node;
        this.session.select(node);
    }

    /** @param {TreeNode | null | undefined} node */
    select(node) {
        if (node) {
            this.mark(node);
            this.canvas.reveal(node);
        }
    }

    /** @param {number} step */
    findNext(step) {
        // While the reader types, the graph stays where it is.
        if (step)
            this.select(this.finder.next(this.canvas.tree, this.session.matches, step));
    }

    /** @param {CallTree} tree */
    draw(tree = this.session.tree) {
        const { canvas } = this, isTurned = tree.inverted !== canvas.tree.inverted;
        /** @param {TreeNode} node */
        const again = (node) => tree.follow(isTurned ? [] : node.trail());
        if (isTurned)
            this.element.scrollTop = 0;
        this.mark(again(this.selected));
        if (tree !== canvas.tree)
            canvas.show(tree, again(canvas.zoomed));
        canvas.paint();
    }
}
