// The call tree as a table. Only a fork is indented, so that deep stacks keep room for names.
import { bindKeys, make } from "./dom.js";
import { Finder } from "./finder.js";
import { Table, callColumns, changeColumns, makeName, moduleColumn, weightColumns } from "./table.js";

/** @import {TreeNode} from "./call_tree.js" */
/** @import {Weights} from "./query.js" */
/** @import {Session} from "./session.js" */
/** @import {Column} from "./table.js" */

/**
 * The forks above a row, the innermost first.
 * @typedef {{outer: Fork | null, count: number, isLast: boolean}} Fork
 * @typedef {Weights & {node: TreeNode, fork: Fork | null, startsBranch: boolean}} TreeRow
 */

/** Top-down, a call with this share is open until the reader closes it. */
const OPEN_SHARE = 0.1;
const MOST_ROWS_OPENED_AT_ONCE = 100000;
const FORK_WIDTH = 16;

export class TreeView {
    /** @param {Session} session */
    constructor(session) {
        this.id = "tree";
        this.title = "Call tree";
        this.inverts = true;
        this.session = session;
        this.finder = new Finder();
        this.mostGuides = 0;
        // Top-down, and bottom-up.
        this.sides = [0, 1].map(() => ({
            /** @type {Map<number, boolean>} By a node's key. */
            opened: new Map(),
            /** @type {number[]} Of the selected node. */
            trail: [],
        }));

        /** @type {Column<TreeRow>[]} */
        const columns = [
            ...session.profile.comparison ? changeColumns(session)
                : [...weightColumns(session, "total", false), ...weightColumns(session, "self", true)],
            ...callColumns(session),
            { title: "Function", kind: "name", cell: (row) => this.makeLabel(row) },
            moduleColumn(session),
        ];
        this.table = new Table("tree", "treegrid", columns, ({ node }) => {
            this.side.trail = node.trail();
            session.select(node);
        }, ({ node }, element) => {
            element.ariaLevel = String(node.depth);
            if (session.tree.children(node).length)
                element.ariaExpanded = String(this.isOpen(node));
        });
        this.element = this.focusTarget = this.table.element;
        this.listen();
    }

    listen() {
        /** @param {(node: TreeNode) => void} action */
        const onSelected = (action) => () => this.table.selected && action(this.table.selected.node);
        const toggle = onSelected((node) => this.setOpen(node, !this.isOpen(node)));
        bindKeys(this.element, {
            "Enter": toggle,
            " ": toggle,
            "ArrowRight": onSelected((node) => {
                if (this.isOpen(node))
                    this.table.list.select(this.table.list.selected + 1);
                else
                    this.setOpen(node, true);
            }),
            "ArrowLeft": onSelected((node) => {
                if (this.isOpen(node))
                    this.setOpen(node, false);
                else if (node.parent?.parent)
                    this.reveal(node.parent);
            }),
            "*": onSelected((node) => this.openAll(node)),
            "e": onSelected((node) => this.reveal(this.session.tree.hottest(node))),
        });
        /** @param {Event} event */
        const isOnTwisty = (event) => /** @type {Element} */ (event.target).matches(".twisty");
        this.element.addEventListener("click", (event) => {
            if (this.table.list.indexAt(event) >= 0 && (isOnTwisty(event) || event.detail === 2))
                toggle();
        });
    }

    get side() {
        return this.sides[+this.session.choices.inverted];
    }

    /** @param {TreeNode} node */
    isOpen(node) {
        const { tree } = this.session;
        const isHeavy = !tree.inverted && node.total >= OPEN_SHARE * tree.root.total;
        return (this.side.opened.get(node.key) ?? isHeavy) && tree.children(node).length > 0;
    }

    /**
     * A chain of calls with no fork opens as a whole.
     * @param {TreeNode} node
     * @param {boolean} isOpen
     */
    setOpen(node, isOpen) {
        this.side.opened.set(node.key, isOpen);
        for (let below; isOpen && (below = this.session.tree.children(node)).length === 1;)
            this.side.opened.set((node = below[0]).key, true);
        this.draw();
    }

    /** @param {TreeNode} top */
    openAll(top) {
        const nodes = [top];
        for (let i = 0; i < nodes.length && nodes.length < MOST_ROWS_OPENED_AT_ONCE; i++) {
            this.side.opened.set(nodes[i].key, true);
            for (const child of this.session.tree.children(nodes[i]))
                nodes.push(child);
        }
        this.draw();
    }

    /** @param {TreeNode} node */
    reveal(node) {
        for (let above = node.parent; above; above = above.parent)
            this.side.opened.set(above.key, true);
        this.side.trail = node.trail();
        this.draw();
        this.table.list.select(this.table.list.selected);
    }

    /** @param {number} step */
    findNext(step) {
        const node = this.finder.next(this.session.tree, this.session.matches, step);
        if (node)
            this.reveal(node);
    }

    /** @param {TreeRow} row */
    makeLabel({ node, fork, startsBranch }) {
        /** @type {HTMLElement[]} */
        const guides = [];
        for (; fork && guides.length < this.mostGuides; fork = fork.outer) {
            const kind = startsBranch && !guides.length ? "guide branch" : "guide";
            guides.unshift(make("i", fork.isLast ? `${kind} last` : kind));
        }
        if (fork)
            guides.unshift(make("i", "more-guides", `+${fork.count}`));
        return [...guides, make("i", "twisty"), ...makeName(this.session, node.name)];
    }

    listRows() {
        const { tree } = this.session;
        /** @type {TreeRow[]} */
        const rows = [];
        /** @type {TreeRow[]} */
        const waiting = [];
        /** @type {(parent: TreeNode, outer: Fork | null) => void} */
        const addChildren = (parent, outer) => {
            const children = tree.children(parent), startsBranch = children.length > 1;
            const count = (outer?.count ?? 0) + 1;
            for (let i = children.length - 1; i >= 0; i--) {
                const node = children[i], isLast = i === children.length - 1;
                const fork = startsBranch ? { outer, count, isLast } : outer;
                waiting.push({ ...node, node, fork, startsBranch });
            }
        };
        addChildren(tree.root, null);
        for (let row; (row = waiting.pop());) {
            rows.push(row);
            if (this.isOpen(row.node))
                addChildren(row.node, row.fork);
        }
        return rows;
    }

    draw() {
        const { session, table } = this;
        const rows = this.listRows(), selected = session.tree.follow(this.side.trail);
        table.headings[table.headings.length - 2].textContent =
            `Function, and under it ${session.choices.inverted ? "who calls it" : "what it calls"}`;
        this.mostGuides = Math.max(Math.floor(this.element.clientWidth / 3 / FORK_WIDTH) - 6, 2);
        table.show(rows, rows.findIndex((row) => row.node === selected));
        session.select(table.selected?.node ?? null);
    }
}
