// A call tree in either direction. A node's children are worked out when they are first asked for.

/** @import {Query} from "./query.js" */

export class TreeNode {
    /**
     * @param {TreeNode | null} parent
     * @param {number} name
     */
    constructor(parent, name) {
        this.parent = parent;
        this.name = name;
        /** It tells the node from its siblings. */
        this.id = name;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        /** @type {number} A hash of the names that lead here: it finds the node in a later tree. */
        this.key = parent ? Math.imul(parent.key ^ (parent.key >>> 15), 0x2c1b3c6d) + name | 0 : 1;
        this.self = 0;
        this.total = 0;
        this.calls = 0;
        this.duration = 0;
        this.longest = 0;
        /** @type {import("./comparison.js").Change | undefined} */
        this.change = undefined;
        /** Where it starts in a flame graph, as a weight. */
        this.offset = 0;
        /** @type {TreeNode[] | null} */
        this.children = null;
        /** Top-down. */
        this.path = 0;
        /** @type {number[]} Bottom-up, in pairs: a path that samples end in, and how far up it is. */
        this.climbers = [];
    }

    /** The ids from the root down to here. */
    trail() {
        const ids = [];
        for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent)
            ids.push(node.id);
        return ids.reverse();
    }
}

export class CallTree {
    /**
     * @param {Query} query
     * @param {boolean} inverted
     */
    constructor(query, inverted) {
        this.query = query;
        this.inverted = inverted;
        this.root = new TreeNode(null, 0);
        this.root.total = query.weight;
        for (let path = 1; inverted && path < query.self.length; path++)
            if (query.self[path])
                this.root.climbers.push(path, path);
    }

    /** @param {TreeNode} node */
    findCallees(node) {
        const { paths, self, total } = this.query;
        const callees = [];
        for (let path = node.path + 1; path < paths.end[node.path]; path = paths.end[path]) {
            if (!total[path])
                continue;
            const callee = new TreeNode(node, paths.name[path]);
            callee.path = path;
            callee.self = self[path];
            callee.total = total[path];
            this.query.addCalls(callee, path);
            callees.push(callee);
        }
        return callees;
    }

    /** @param {TreeNode} node */
    findCallers(node) {
        const { paths, self } = this.query;
        /** @type {Map<number, TreeNode>} */
        const callers = new Map();
        for (let i = 0; i < node.climbers.length; i += 2) {
            const leaf = node.climbers[i], path = node.climbers[i + 1], name = paths.name[path];
            let caller = callers.get(name);
            if (!caller)
                callers.set(name, caller = new TreeNode(node, name));
            caller.total += self[leaf];
            this.query.addCalls(caller, leaf);
            caller.self = node.parent ? 0 : caller.total;
            if (paths.parent[path])
                caller.climbers.push(leaf, paths.parent[path]);
        }
        node.climbers = [];
        return [...callers.values()];
    }

    /**
     * The heaviest first.
     * @param {TreeNode} node
     */
    children(node) {
        if (!node.children) {
            node.children = (this.inverted ? this.findCallers(node) : this.findCallees(node))
                .filter((child) => child.total >= this.query.least)
                .sort((a, b) => b.total - a.total || a.name - b.name);
            let offset = node.offset;
            for (const child of node.children) {
                child.offset = offset;
                offset += child.total;
            }
        }
        return node.children;
    }

    /**
     * The node that a trail leads to, or else the last one on its way that this tree has.
     * @param {number[]} trail
     */
    follow(trail) {
        let node = this.root;
        for (const id of trail) {
            const child = this.children(node).find((each) => each.id === id);
            if (!child)
                break;
            node = child;
        }
        return node;
    }

    /**
     * Follows the heaviest child for as long as it outweighs its parent's self.
     * @param {TreeNode} node
     */
    hottest(node) {
        const least = node.total / 100;
        for (;;) {
            const [first, ...rest] = this.children(node);
            const child = rest.reduce((best, each) => each.total > best.total ? each : best, first);
            if (!child || child.total < Math.max(this.inverted ? 0 : node.self, least))
                return node;
            node = child;
        }
    }

    /**
     * The nodes with a matching name below `tops`, but for those below another one. The heaviest first.
     * @param {TreeNode[]} tops
     * @param {Uint8Array} matches By name.
     * @param {Uint8Array} through By path: whether it has a match.
     */
    find(tops, matches, through) {
        const { end } = this.query.paths;
        /** @param {TreeNode} node */
        const leadsOn = (node) => {
            if (!this.inverted)
                return through.subarray(node.path, end[node.path]).includes(1);
            return !!node.children || node.climbers.some((path, i) => i % 2 && through[path]);
        };
        const found = [];
        const waiting = [...tops];
        for (let node; (node = waiting.pop());)
            for (const child of this.children(node))
                if (matches[child.name])
                    found.push(child);
                else if (leadsOn(child))
                    waiting.push(child);
        return found.sort((a, b) => b.total - a.total || a.offset - b.offset);
    }
}
