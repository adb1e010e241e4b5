// What report/page/comparison.c has put into the page of a diff. All verdicts are made there.
import { CallTree } from "./call_tree.js";
import { formatGrowth, formatSignedWeight, formatWeight } from "./format.js";

/** @import {TreeNode} from "./call_tree.js" */
/** @import {Measure, Profile, Recording} from "./profile.js" */
/** @import {Query} from "./query.js" */

/**
 * @typedef {"more" | "less" | "unsure"} Verdict
 * @typedef {{old: number, new: number, margin: number, verdict: Verdict, label?: string}} Change
 * @typedef {{calls: number, duration: number, longest: number}} CallCounts
 * @typedef {Change & {name: number, label: string, counts?: CallCounts[]}} ChangedFunction
 */

/**
 * @typedef {object} Comparison
 * @property {Recording} old
 * @property {string[]} files The old and the new.
 * @property {string} headline The change of the whole run.
 * @property {string} endings How the programs ended, if either failed.
 * @property {number} scale What the old figures were multiplied by.
 * @property {string[]} remarks
 * @property {boolean} byTotal Whether the rows are of totals, and not of self weights.
 * @property {ChangedFunction[]} rows The table of `sps diff`.
 * @property {{old: number[], new: number[], margin: number[], verdict: Verdict[], width: number[]}} paths
 *     By path, of its total; but `width` is the larger of its two self weights.
 */

/**
 * Gives the views what they expect of any profile: samples, here one a path, as heavy as it is wide.
 * @param {Profile} profile
 * @param {Comparison} comparison
 */
export function standInForSamples(profile, { paths: { width } }) {
    const zeros = () => width.map(() => 0);
    Object.assign(profile, {
        threads: [{ name: "", tid: 0, process: 0, isFormerName: false }],
        processes: [],
        solos: [],
        allSeries: [{
            wall: profile.startsWithWall, tick: 1, firsts: [0, width.length], gaps: [],
            time: zeros(), weight: width, path: [...width.keys()], lasts: zeros(),
        }],
        markers: { texts: [], thread: [], start: [], length: [], name: [], detail: [] },
        locks: { waits: [], titles: [], texts: [] },
        calls: { count: 0, start: [] },
    });
}

/**
 * The columns of `sps diff`, in its order.
 * @type {Record<string, (change: Change, measure: Measure) => string>}
 */
export const CHANGE_FIGURES = {
    Change: (change, measure) => formatSignedWeight(measure, change.new - change.old),
    Margin: (change, measure) => formatWeight(measure, change.margin),
    Old: (change, measure) => formatWeight(measure, change.old),
    New: (change, measure) => formatWeight(measure, change.new),
    Growth: (change) => formatGrowth(change.old, change.new),
    Verdict: (change) => change.verdict,
};

/** Top-down, since only the totals of paths have been judged. */
export class ChangeTree extends CallTree {
    /**
     * @param {Query} query
     * @param {Comparison} comparison
     */
    constructor(query, { paths }) {
        super(query, false);
        this.changes = paths;
        this.addChange(this.root);
    }

    /** @param {TreeNode} node */
    addChange(node) {
        const { changes: { old, new: now, margin, verdict } } = this, { path } = node;
        node.change = { old: old[path], new: now[path], margin: margin[path], verdict: verdict[path] };
        return node;
    }

    /** @param {TreeNode} node */
    findCallees(node) {
        return super.findCallees(node).map((callee) => this.addChange(callee));
    }

    /**
     * Follows the call that changed most, for as long as that is sure and most of its caller's change.
     * @param {TreeNode} node
     */
    hottest(node) {
        /** @param {TreeNode} each */
        const sizeOf = ({ path }) => Math.abs(this.changes.new[path] - this.changes.old[path]);
        for (;;) {
            const [child] = [...this.children(node)].sort((a, b) => sizeOf(b) - sizeOf(a));
            if (!child || (node.parent && (child.change?.verdict === "unsure" || sizeOf(child) <= sizeOf(node) / 2)))
                return node;
            node = child;
        }
    }
}
