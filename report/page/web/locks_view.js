// Locks by the time waited for them, and under each who waited and who held it.
import { make } from "./dom.js";
import { formatCounted, formatDuration, formatPercent } from "./format.js";
import { searchTexts } from "./search.js";
import { Table } from "./table.js";

/** @import {Session} from "./session.js" */

/**
 * @typedef {object} LockRow
 * @property {number} text
 * @property {number} total
 * @property {number} whole That of its lock; 0 in the lock's own row.
 * @property {boolean} isIdleness
 */

/** @typedef {{title: number, total: number, waiters: Map<number, number>, holders: Map<number, number>}} Lock */

/** @type {(sums: Map<number, number>, text: number, weight: number) => void} */
const addToParty = (sums, text, weight) => void sums.set(text, (sums.get(text) ?? 0) + weight);

export class LocksView {
    /** @param {Session} session */
    constructor(session) {
        const { texts } = session.profile.locks;
        this.id = "locks";
        this.title = "Locks";
        this.session = session;
        this.found = { text: "", isRegex: false };
        /** @type {Table<LockRow>} */
        this.table = new Table("locks", "treegrid", [
            { title: "Waited", kind: "number", cell: ({ total }) => [formatDuration(total)] },
            { title: "Of the lock", kind: "number minor", cell: ({ total, whole }) => [whole ? formatPercent(total, whole) : ""] },
            {
                title: "Lock, who waited for it, and who held it meanwhile",
                kind: "name",
                cell: ({ text, whole }) => whole ? [make("i", "guide last"), make("span", "text", texts[text])]
                    : [make("b", "text", texts[text])],
            },
        ], () => session.select(null), ({ whole, isIdleness }, element) => {
            element.ariaLevel = whole ? "2" : "1";
            element.classList.toggle("faint", isIdleness);
        });
        this.element = this.focusTarget = this.table.element;
    }

    get caption() {
        const row = this.table.selected;
        return row && { title: this.session.profile.locks.texts[row.text], figures: [["Waited", formatDuration(row.total)]] };
    }

    get emptiness() {
        return this.table.rows.length ? "" : this.session.explainNoMatch("lock");
    }

    /** @param {number} step */
    findNext(step) {
        this.table.list.select(step && this.table.list.selected + step);
    }

    /** The filters pick waiters. Conditions, which have no holders, come last. */
    sumLocks() {
        const { choices: { threads, range }, query: { dropped }, profile: { locks } } = this.session;
        const from = range?.from ?? 0, to = range?.to ?? Infinity;
        /** @type {Lock[]} */
        const all = locks.titles.map((title) => ({ title, total: 0, waiters: new Map(), holders: new Map() }));
        for (const [lock, thread, path, time, weight, lasts, waiter, holder] of locks.waits) {
            const kept = lasts ? Math.min(time + weight, to) - Math.max(time, from) : time >= from && time < to ? weight : 0;
            if (kept <= 0 || dropped[path] || (threads.length && !threads.includes(thread)))
                continue;
            all[lock].total += kept;
            addToParty(all[lock].waiters, waiter, kept);
            if (holder >= 0)
                addToParty(all[lock].holders, holder, kept);
        }
        return all.filter(({ total }) => total)
            .sort((a, b) => Math.sign(b.holders.size) - Math.sign(a.holders.size) || b.total - a.total);
    }

    draw() {
        const { choices, profile } = this.session;
        const { found: matches, isRegex } = searchTexts(choices.search, profile.locks.texts);
        const shown = this.sumLocks().filter(({ title, waiters, holders }) =>
            [title, ...waiters.keys(), ...holders.keys()].some((text) => matches[text]));
        const rows = shown.flatMap(({ title, total: whole, waiters, holders }) => {
            const isIdleness = !holders.size;
            const parties = [waiters, holders].flatMap((sums) => [...sums].sort((a, b) => b[1] - a[1]));
            return [{ text: title, total: whole, whole: 0, isIdleness },
                ...parties.map(([text, total]) => ({ text, total, whole, isIdleness }))];
        });
        this.found = { text: shown.length ? formatCounted(shown.length, "lock") : "", isRegex };
        this.table.show(rows, this.table.list.selected);
        this.session.select(null);
    }
}
