// Markers: a row a name, and under it the longest ones.
import { bindKeys, make } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { matcherOf } from "./session.js";
import { Table } from "./table.js";

/** @import {Session} from "./session.js" */

/**
 * @typedef {object} MarkerRow
 * @property {number} name
 * @property {number[]} members The longest first.
 * @property {boolean} isGroup
 */

const MOST_MARKERS_OF_A_NAME = 10000;

/** @type {(starts: number[], members: number[]) => number} */
const earliest = (starts, members) => members.reduce((first, each) => Math.min(first, starts[each]), Infinity);

/**
 * Makes a marker the chosen range. An instant gets some of its surroundings.
 * @param {Session} session
 * @param {number} marker
 */
export function chooseMarker(session, marker) {
    const { markers: { start, length }, range } = session.profile;
    const margin = length[marker] ? 0 : (range.to - range.from) / 200;
    session.chooseRange(Math.max(start[marker] - margin, 0), start[marker] + length[marker] + margin);
}

export class MarkersView {
    /** @param {Session} session */
    constructor(session) {
        const { markers: { texts, start, length, detail, thread }, threads } = session.profile;
        this.id = "markers";
        this.title = "Markers";
        this.session = session;
        /** @type {Set<number>} */
        this.opened = new Set();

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
                cell: ({ name, members, isGroup }) => [
                    ...isGroup ? [] : [make("i", "guide last")],
                    make("i", "twisty"),
                    make("span", "text", texts[name], " ",
                        make("span", "faint", members.length > 1 ? "" : texts[detail[members[0]]])),
                ],
            },
            column("Thread", "module minor",
                ([first, second]) => second === undefined ? threads[thread[first]]?.name ?? "" : ""),
        ], () => {}, ({ name, members, isGroup }, element) => {
            element.ariaLevel = isGroup ? "1" : "2";
            if (members.length > 1)
                element.ariaExpanded = String(this.opened.has(name));
        });
        this.element = this.focusTarget = this.table.element;
        bindKeys(this.element, {
            Enter: () => this.activate(),
            ArrowRight: () => this.setOpen(true),
            ArrowLeft: () => this.setOpen(false),
        });
        this.element.addEventListener("click", (event) => {
            if (this.table.list.indexAt(event) >= 0)
                this.activate();
        });
    }

    activate() {
        const row = this.table.selected;
        if (row?.members.length === 1)
            chooseMarker(this.session, row.members[0]);
        else if (row)
            this.setOpen(!this.opened.has(row.name));
    }

    /** @param {boolean} isOpen */
    setOpen(isOpen) {
        const { table } = this, name = table.selected?.name ?? 0;
        this.opened[isOpen ? "add" : "delete"](name);
        this.draw();
        table.list.select(table.rows.findIndex((row) => row.name === name));
    }

    /** @param {number} step */
    findNext(step) {
        this.table.list.select(step && this.table.list.selected + step);
    }

    /** The chosen range drops none: choosing one marker would hide all the others. */
    draw() {
        const { choices, profile: { markers } } = this.session;
        const matches = markers.texts.map(matcherOf(choices.search));
        const threads = new Set(choices.threads);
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
            rows.push({ name, members, isGroup: true });
            if (members.length > 1 && this.opened.has(name))
                for (const marker of members.slice(0, MOST_MARKERS_OF_A_NAME))
                    rows.push({ name, members: [marker], isGroup: false });
        }
        this.table.show(rows, this.table.list.selected);
        this.session.select(null);
    }
}
