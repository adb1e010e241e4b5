// Steps through the nodes of a tree that match the search.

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
        this.index = 0;
    }

    /**
     * @param {CallTree} tree
     * @param {Session["matches"]} matches
     * @param {number} step
     * @returns {TreeNode | undefined}
     */
    next(tree, matches, step) {
        if (tree !== this.tree || matches !== this.matches) {
            Object.assign(this, { tree, matches, index: step > 0 ? -1 : 0 });
            this.found = matches ? tree.find(matches.names, matches.paths) : [];
        }
        this.index = step && (this.index + step + this.found.length) % this.found.length;
        return this.found[this.index];
    }
}
