// Steps through the nodes of a tree that match the search: the outermost ones, then those
// inside them, and so on. A whole bottom-up tree would be too large to search at once.

/** @import {CallTree, TreeNode} from "./call_tree.js" */
/** @import {Session} from "./session.js" */

export class Finder {
    constructor() {
        /** @type {CallTree | null} */
        this.tree = null;
        /** @type {Session["matches"]} */
        this.matches = null;
        /** @type {TreeNode[]} */
        this.found = [];
        /** @type {TreeNode[]} The nodes that have not been searched below. */
        this.tops = [];
        this.index = 0;
    }

    /**
     * @param {CallTree} tree
     * @param {Session["matches"]} matches
     * @param {number} step
     * @returns {TreeNode | undefined}
     */
    next(tree, matches, step) {
        if (!matches)
            return undefined;
        if (tree !== this.tree || matches !== this.matches)
            Object.assign(this, { tree, matches, found: [], tops: [tree.root], index: step > 0 ? -1 : 0 });
        const index = step && this.index + step;
        if (!this.found[index]) {
            this.tops = tree.find(this.tops, matches.names, matches.paths);
            this.found = this.found.concat(this.tops);
        }
        this.index = (index + this.found.length) % this.found.length || 0;
        return this.found[this.index];
    }
}
