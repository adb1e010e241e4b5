// A table over a RowList, and the columns that the tables of functions share.
import { CHANGE_FIGURES } from "./comparison.js";
import { make, makeTail } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { meanOf } from "./query.js";
import { RowList } from "./row_list.js";

/** @import {Weights} from "./query.js" */
/** @import {Session} from "./session.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} kind Its classes.
 * @property {(row: Row) => (Node | string)[]} cell
 * @property {(a: Row, b: Row) => number} [compare]
 */

const TABLE_ROW_HEIGHT = 24;

/** @template Row */
export class Table {
    /**
     * @param {string} id
     * @param {string} role
     * @param {Column<Row>[]} columns
     * @param {(row: Row) => void} onSelect
     * @param {(row: Row, element: HTMLElement) => void} decorate
     */
    constructor(id, role, columns, onSelect, decorate = () => {}) {
        /** @type {Row[]} */
        this.rows = [];
        this.headings = columns.map(({ kind, title }) =>
            Object.assign(make("div", kind, title), { role: "columnheader" }));
        const head = Object.assign(make("div", "row head", ...this.headings), { role: "row" });
        this.element = Object.assign(make("div", "table", head), { id, role, ariaLabel: id });
        this.list = new RowList(this.element, TABLE_ROW_HEIGHT, (index) => {
            const row = this.rows[index];
            const cells = columns.map(({ kind, cell }) =>
                Object.assign(make("div", kind, ...cell(row)), { role: "gridcell" }));
            const element = Object.assign(make("div", "row", ...cells), { role: "row" });
            element.ariaRowIndex = String(index + 2);
            decorate(row, element);
            return element;
        }, (index) => onSelect(this.rows[index]));
        this.element.addEventListener("click", (event) => {
            const index = this.list.indexAt(event);
            if (index >= 0)
                this.list.select(index);
        });
    }

    /**
     * @param {Row[]} rows
     * @param {number} selected
     */
    show(rows, selected) {
        this.rows = rows;
        this.element.ariaRowCount = String(rows.length + 1);
        this.list.reset(rows.length, selected);
    }

    /** @returns {Row | undefined} */
    get selected() {
        return this.rows[this.list.selected];
    }
}

/**
 * A share, over a bar of that length.
 * @param {Session} session
 * @param {number} weight
 */
export function makeShare(session, weight) {
    const share = make("span", weight ? "share" : "share none", session.shareText(weight));
    share.style.setProperty("--share", `${100 * weight / session.query.weight}%`);
    return share;
}

/**
 * @param {Session} session
 * @param {number} name
 */
export function makeName(session, name) {
    const { profile: { names }, palette, matches } = session;
    const text = makeTail(matches?.names[name] ? "mark" : "span", names.text[name]);
    text.title = names.full[name] || names.text[name];
    return [palette.nameSwatch(name), text];
}

/**
 * @param {Session} session
 * @param {"self" | "total"} key
 * @param {boolean} isMinor It is dropped first on a narrow screen.
 * @returns {Column<Weights>[]}
 */
export function weightColumns(session, key, isMinor) {
    /** @type {(a: Weights, b: Weights) => number} */
    const compare = (a, b) => b[key] - a[key];
    return [{
        title: key === "self" ? "Self" : "Total",
        kind: `number ${key}`,
        cell: (row) => [makeShare(session, row[key])],
        compare,
    }, {
        title: session.profile.measure.heading,
        kind: `number amount${isMinor ? " minor" : ""}`,
        cell: (row) => [row[key] ? session.weightText(row[key]) : ""],
    }];
}

/**
 * @param {Session} session
 * @returns {Column<Weights>[]}
 */
export function changeColumns({ profile: { measure } }) {
    return Object.entries(CHANGE_FIGURES).map(([title, text]) => {
        const isNews = ["Change", "Verdict"].includes(title);
        return {
            title,
            kind: isNews ? `number ${title.toLowerCase()}` : "number minor",
            cell: ({ change }) => change ? [make("span", isNews ? `is-${change.verdict}` : "", text(change, measure))] : [],
        };
    });
}

/**
 * None without call counts.
 * @param {Session} session
 * @returns {Column<Weights>[]}
 */
export function callColumns({ query: { series } }) {
    /** @type {[string, string, (row: Weights) => number, (value: number) => string][]} */
    const columns = [
        ["Calls", "number wide", (row) => row.calls, formatCount],
        ["Mean", "number minor", meanOf, formatDuration],
        ["Longest", "number minor", (row) => row.longest, formatDuration],
    ];
    return (series.calls ? columns : []).map(([title, kind, valueOf, format]) => ({
        title,
        kind,
        cell: (row) => [row.calls ? format(valueOf(row)) : ""],
        compare: (a, b) => valueOf(b) - valueOf(a),
    }));
}

/**
 * @param {Session} session
 * @returns {Column<Weights>}
 */
export function moduleColumn({ profile: { names: { module } } }) {
    return {
        title: "Module",
        kind: "module minor",
        cell: (row) => [module[row.name]],
        compare: (a, b) => module[a.name].localeCompare(module[b.name]),
    };
}
