// Markers: a row a name, and under it the longest ones.
import { bindKeys, make, makeTail, oncePerClick } from "./dom.js";
import { formatCount, formatCounted, formatDuration } from "./format.js";
import { searchTexts } from "./search.js";
import { Table } from "./table.js";

/** @import {Session} from "./session.js" */

/**
 * @typedef {object} MarkerRow
 * @property {number} name
 * @property {number[]} members The longest first.
 * @property {"name" | "one" | "rest"} kind The rest are those of a name that have no row yet.
 */

/** A browser can scroll through only so many rows. */
const MARKERS_OPENED_AT_ONCE = 10000;

/** @type {(starts: number[], members: number[]) => number} */
const earliest = (starts, members) => members.reduce((first, each) => Math.min(first, starts[each]), Infinity);

export class MarkersView {
    /** @param {Session} session */
    constructor(session) {
        const { markers: { texts, start, length, detail, thread }, threads } = session.profile;
        this.id = "markers";
        this.title = "Markers";
        this.session = session;
        /** @type {Map<number, number>} By name: how many of its markers have a row. */
        this.opened = new Map();
        this.found = { text: "", isRegex: false };

        /** @type {(title: string, kind: string, text: (members: number[]) => string) => import("./table.js").Column<MarkerRow>} */
        const column = (title, kind, text) => ({ title, kind, cell: (row) => [text(row.members)] });
        /** @type {(text: (members: number[]) => string) => (members: number[]) => string} */
        const ofMany = (text) => (members) => members.length > 1 ? text(members) : "";
        /** @type {Table<MarkerRow>} */
        this.table = new Table("markers", "treegrid", [
            column("Count", "number", ofMany((members) => formatCount(members.length))),
            column("Start", "number minor", (members) => formatDuration(earliest(start, members))),
            column("Total", "number", (members) =>
                formatDuration(members.reduce((sum, each) => sum + length[each], 0))),
            column("Median", "number minor",
                ofMany((members) => formatDuration(length[members[members.length >> 1]]))),
            column("Longest", "number minor", ofMany(([longest]) => formatDuration(length[longest]))),
            {
                title: "Marker",
                kind: "name",
                cell: ({ name, members, kind }) => [
                    ...kind === "name" ? [] : [make("i", "guide last")],
                    make("i", "twisty"),
                    kind === "rest" ? make("span", "more", `and ${formatCount(members.length)} more`)
                        : makeTail("span", `${texts[name]} ${members.length > 1 ? "" : texts[detail[members[0]]]}`),
                ],
            },
            column("Thread", "module minor",
                ([first, second]) => second === undefined ? threads[thread[first]]?.name ?? "" : ""),
        ], () => session.select(null), ({ name, members, kind }, element) => {
            element.ariaLevel = kind === "name" ? "1" : "2";
            if (kind === "name" && members.length > 1)
                element.ariaExpanded = String(this.opened.has(name));
        });
        this.element = this.focusTarget = this.table.element;
        bindKeys(this.element, {
            Enter: () => this.activate(),
            ArrowRight: () => this.setOpen(true),
            ArrowLeft: () => this.setOpen(false),
        });
        this.element.addEventListener("click", oncePerClick((event) => {
            if (this.table.list.indexAt(event) >= 0)
                this.activate();
        }));
    }

    get caption() {
        const { texts, detail, start, length } = this.session.profile.markers, row = this.table.selected;
        if (row?.members.length !== 1)
            return row && { title: texts[row.name], figures: [["Count", formatCount(row.members.length)]] };
        const [marker] = row.members;
        return {
            title: `${texts[row.name]} ${texts[detail[marker]]}`,
            figures: [["Start", formatDuration(start[marker])], ["Length", formatDuration(length[marker])]],
        };
    }

    get emptiness() {
        return this.table.rows.length ? "" : this.session.explainNoMatch("marker");
    }

    activate() {
        const row = this.table.selected;
        if (row?.kind === "rest") {
            this.opened.set(row.name, (this.opened.get(row.name) ?? 0) + MARKERS_OPENED_AT_ONCE);
            this.draw();
        } else if (row?.members.length === 1) {
            this.session.chooseMarker(row.members[0]);
        } else if (row) {
            this.setOpen(!this.opened.has(row.name));
        }
    }

    /** @param {boolean} isOpen */
    setOpen(isOpen) {
        const { table } = this, name = table.selected?.name ?? 0;
        if (isOpen)
            this.opened.set(name, this.opened.get(name) ?? MARKERS_OPENED_AT_ONCE);
        else
            this.opened.delete(name);
        this.draw();
        table.list.select(table.rows.findIndex((row) => row.name === name));
    }

    /** @param {number} step */
    findNext(step) {
        this.table.list.select(step && this.table.list.selected + step);
    }

    /** Neither the range nor a chosen marker's thread drops any: choosing one would hide the others. */
    draw() {
        const { choices, profile: { markers } } = this.session;
        const { found: matches, isRegex } = searchTexts(choices.search, markers.texts);
        const threads = new Set(choices.marker === null ? choices.threads : []);
        /** @type {Map<number, number[]>} */
        const groups = new Map();
        markers.name.forEach((name, marker) => {
            const thread = markers.thread[marker];
            if ((matches[name] || matches[markers.detail[marker]]) &&
                (thread < 0 || !threads.size || threads.has(thread)))
                (groups.get(name) ?? groups.set(name, []).get(name))?.push(marker);
        });
        /** @type {MarkerRow[]} */
        const rows = [];
        // As in a report, the profiler's own come last.
        const ordered = [...groups].map(([name, members]) => ({
            name, members, isOwn: Number(markers.thread[members[0]] < 0), start: earliest(markers.start, members),
        })).sort((a, b) => a.isOwn - b.isOwn || a.start - b.start);
        for (const { name, members } of ordered) {
            members.sort((a, b) => markers.length[b] - markers.length[a]);
            rows.push({ name, members, kind: "name" });
            const shown = members.length > 1 && this.opened.get(name) || 0;
            for (const marker of members.slice(0, shown))
                rows.push({ name, members: [marker], kind: "one" });
            if (shown && shown < members.length)
                rows.push({ name, members: members.slice(shown), kind: "rest" });
        }
        const count = ordered.reduce((sum, { members }) => sum + members.length, 0);
        this.found = { text: count ? formatCounted(count, "marker") : "", isRegex };
        this.table.show(rows, this.table.list.selected);
        this.session.select(null);
    }
}
