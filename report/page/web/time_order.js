// The single calls of a trace, as a tree whose offsets are times. Below its root are the threads.
import { CallTree, TreeNode } from "./call_tree.js";

/** @import {Session} from "./session.js" */

export class TimeOrder extends CallTree {
    /** @param {Session} session */
    constructor({ profile, query, choices }) {
        super(query, false);
        this.calls = profile.calls;
        this.range = choices.range ?? profile.range;
        const extent = { offset: this.range.from, total: this.range.to - this.range.from };
        Object.assign(this.root, extent);

        const { firsts, depth } = this.calls;
        let row = 1;
        this.root.children = [];
        for (const thread of profile.threads.keys()) {
            if (choices.threads.length && !choices.threads.includes(thread))
                continue;
            const node = Object.assign(new TreeNode(this.root, 0), extent, { id: thread, depth: row });
            let deepest = -1;
            for (let call = firsts[thread]; call < firsts[thread + 1]; call++)
                deepest = this.keeps(call) ? Math.max(deepest, depth[call]) : deepest;
            if (deepest >= 0) {
                this.root.children.push(node);
                row += deepest + 3;
            }
        }
    }

    /** @param {number} call */
    keeps(call) {
        const { start, length, path } = this.calls;
        return start[call] < this.range.to && start[call] + length[call] > this.range.from &&
            this.query.total[path[call]] > 0;
    }

    /**
     * In order of time.
     * @param {TreeNode} node
     */
    children(node) {
        if (node.children)
            return node.children;
        const { firsts, depth, path, start, length, waited, self } = this.calls;
        const isThread = node.parent === this.root, wanted = isThread ? 0 : depth[node.id] + 1;
        const end = isThread ? firsts[node.id + 1] : depth.length;
        node.children = [];
        for (let id = isThread ? firsts[node.id] : node.id + 1; id < end && depth[id] >= wanted; id++)
            if (depth[id] === wanted && this.keeps(id))
                node.children.push(Object.assign(new TreeNode(node, this.query.paths.name[path[id]]), {
                    id,
                    path: path[id],
                    start: start[id],
                    offset: start[id],
                    total: length[id],
                    duration: length[id] - waited[id],
                    self: self[id],
                }));
        return node.children;
    }

    /**
     * All at once, so that they are in order of length even where one calls another.
     * @type {CallTree["find"]}
     */
    find(tops, matches, through) {
        const levels = [];
        for (let level = tops.filter((top) => top === this.root); level.length;)
            levels.push(level = super.find(level, matches, through));
        return levels.flat().sort((a, b) => b.duration - a.duration || a.offset - b.offset);
    }
}
