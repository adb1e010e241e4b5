// The profile under the reader's choices. It follows profile/query/, so that the numbers agree.
import { pathsThrough } from "./paths.js";

/** @import {Series, Profile, Range} from "./profile.js" */

/**
 * @typedef {object} Filter
 * @property {boolean} wall
 * @property {number[]} threads None means all.
 * @property {Range | null} range
 * @property {number[]} focused Names that a stack has to have.
 * @property {number[]} ignored Names that it must not have.
 */

/**
 * @typedef {object} Weights
 * @property {number} name
 * @property {number} self
 * @property {number} total
 * @property {number} calls This and the next two are 0 without call counts.
 * @property {number} duration Summed over the calls.
 * @property {number} longest
 * @property {number} [start] For a single call.
 * @property {import("./comparison.js").Change} [change] In a diff.
 */

/** @param {{calls: number, duration: number}} weights */
export function meanOf({ calls, duration }) {
    return calls && Math.floor(duration / calls);
}

export class Query {
    /**
     * @param {Profile} profile
     * @param {Filter} filter
     */
    constructor(profile, filter) {
        const { paths, allSeries } = profile;
        this.paths = paths;
        this.series = allSeries.find((series) => series.wall === filter.wall) ?? allSeries[0];
        this.keepsAll = !filter.range &&
            !(filter.threads.length + filter.focused.length + filter.ignored.length);
        /** By path: 1 if its samples are left out. */
        this.dropped = pathsThrough(paths, (name) => filter.ignored.includes(name));
        for (const focus of filter.focused)
            pathsThrough(paths, (name) => name === focus).forEach((has, path) => {
                this.dropped[path] |= 1 - has;
            });

        // By path.
        this.self = new Float64Array(paths.name.length);
        this.calls = new Float64Array(this.series.calls ? paths.name.length : 0);
        this.duration = this.calls.slice();
        this.longest = this.calls.slice();
        this.samples = 0;
        /** Whether they are chosen or not. */
        this.threadWeights = profile.threads.map((_, thread) => this.weighThread(
            thread, filter.range, !filter.threads.length || filter.threads.includes(thread)));
        for (const gap of this.keepsAll ? this.series.gaps : [])
            this.self[gap.path] += gap.weight;
        this.total = this.self.slice();
        for (let path = this.total.length - 1; path > 0; path--)
            this.total[paths.parent[path]] += this.total[path];
        if (this.series.calls)
            this.countCalls(filter);
        /** What all shares are shares of. */
        this.weight = this.total[0];
        /** Rows that are lighter are left out. */
        this.least = Math.max(profile.leastShare * this.weight, 1);
    }

    /**
     * @param {number} thread
     * @param {Range | null} range
     * @param {boolean} isChosen
     */
    weighThread(thread, range, isChosen) {
        const { firsts, time, weight, path, lasts } = this.series;
        const from = range?.from ?? 0, to = range?.to ?? Infinity;
        let sum = 0;
        for (let i = firsts[thread]; i < firsts[thread + 1] && time[i] < to; i++) {
            const kept = lasts[i] ? Math.min(time[i] + weight[i], to) - Math.max(time[i], from)
                : time[i] >= from ? weight[i] : 0;
            if (kept <= 0 || this.dropped[path[i]])
                continue;
            sum += kept;
            if (isChosen) {
                this.self[path[i]] += kept;
                this.samples += 1 - lasts[i];
            }
        }
        return sum;
    }

    /**
     * A caller counts for the sake of what is kept under it.
     * @param {Filter} filter
     */
    countCalls({ threads, range }) {
        const { firsts, time, path, calls, duration, longest } = this.series;
        const from = range?.from ?? 0, to = range?.to ?? Infinity;
        this.samples = 0;
        for (const thread of threads.length ? threads : this.threadWeights.keys()) {
            for (let i = firsts[thread]; i < firsts[thread + 1] && time[i] < to; i++) {
                if (time[i] < from || !this.total[path[i]])
                    continue;
                this.samples += calls[i];
                this.calls[path[i]] += calls[i];
                this.duration[path[i]] += duration[i];
                this.longest[path[i]] = Math.max(this.longest[path[i]], longest[i]);
            }
        }
    }

    /**
     * @param {Weights} sum
     * @param {number} path
     */
    addCalls(sum, path) {
        if (path < this.calls.length) {
            sum.calls += this.calls[path];
            sum.duration += this.duration[path];
            sum.longest = Math.max(sum.longest, this.longest[path]);
        }
    }

    /**
     * Sums the paths by the name that `rowOf` gives them; 0 leaves one out. A sample counts once
     * in a row, however deep it recurses.
     * @param {(path: number) => number} rowOf
     * @param {ArrayLike<number>} totals By path: what the rows' totals are sums of.
     */
    sumRows(rowOf, totals = this.total) {
        /** @type {Map<number, Weights & {end: number}>} */
        const rows = new Map();
        for (let path = 1; path < this.total.length; path++) {
            const name = this.total[path] && rowOf(path);
            if (!name)
                continue;
            let row = rows.get(name);
            if (!row)
                rows.set(name, row = { name, self: 0, total: 0, calls: 0, duration: 0, longest: 0, end: 0 });
            row.self += this.self[path];
            this.addCalls(row, path);
            if (path >= row.end) {
                row.total += totals[path];
                row.end = this.paths.end[path];
            }
        }
        return [...rows.values()];
    }

    functions() {
        return this.sumRows((path) => this.paths.name[path]);
    }

    /**
     * @param {number} callee
     * @param {ArrayLike<number>} [totals]
     */
    callers(callee, totals) {
        const { name, parent } = this.paths;
        return this.sumRows((path) => name[path] === callee ? name[parent[path]] : 0, totals);
    }

    /**
     * @param {number} caller
     * @param {ArrayLike<number>} [totals]
     */
    callees(caller, totals) {
        const { name, parent } = this.paths;
        return this.sumRows((path) => name[parent[path]] === caller ? name[path] : 0, totals);
    }
}
