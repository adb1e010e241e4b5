// A row a function, beside the callers and the callees of the selected one.
import { bindKeys, make, makeButton } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { Table, callColumns, makeName, makeShare, moduleColumn, weightColumns } from "./table.js";

/** @import {Query, Weights} from "./query.js" */
/** @import {Session} from "./session.js" */
/** @import {Column} from "./table.js" */

const MOST_NEIGHBOURS = 12;

export class FunctionsView {
    /** @param {Session} session */
    constructor(session) {
        const { text } = session.profile.names;
        this.id = "functions";
        this.title = "Functions";
        this.session = session;
        /** @type {Column<Weights>[]} */
        this.columns = [
            ...weightColumns(session, "self", false),
            ...weightColumns(session, "total", true),
            ...callColumns(session),
            {
                title: "Function",
                kind: "name",
                cell: (row) => [...makeName(session, row.name), ...this.warnOf(row)],
                compare: (a, b) => text[a.name].localeCompare(text[b.name]),
            },
            moduleColumn(session),
        ];
        this.order = this.columns[0];
        this.selectedName = 0;
        /** @type {Set<string>} The titles of the lists of neighbours that the reader has opened. */
        this.opened = new Set();
        this.table = new Table("functions", "grid", this.columns, (row) => {
            if (row.name !== this.selectedName)
                this.opened.clear();
            this.selectedName = row.name;
            this.describe(row);
        });
        this.neighbours = make("aside", "neighbours");
        this.element = make("div", "split", this.table.element, this.neighbours);
        this.focusTarget = this.table.element;

        const orders = this.columns.filter((column) => column.compare);
        bindKeys(this.table.element, {
            s: () => this.sortBy(orders[(orders.indexOf(this.order) + 1) % orders.length]),
        });
        for (const column of orders)
            this.table.headings[this.columns.indexOf(column)].onclick = () => this.sortBy(column);
    }

    get emptiness() {
        return this.table.rows.length ? "" : this.session.explainNoMatch("function");
    }

    /** @param {Weights} row */
    warnOf({ self, calls }) {
        const { probeCost } = this.session.profile;
        const title = `About half of its time, or more, is the probes' ${formatDuration(probeCost)} a call`;
        return calls && Math.floor(self / calls) < probeCost
            ? [Object.assign(make("span", "chip", "inflated"), { title })] : [];
    }

    /** @param {Column<Weights>} column */
    sortBy(column) {
        this.order = column;
        this.selectedName = 0;
        this.draw();
        this.table.list.select(0);
    }

    /** @param {number} step */
    findNext(step) {
        this.table.list.select(step && this.table.list.selected + step);
    }

    /** @param {number} name */
    goTo(name) {
        const { session, table } = this;
        this.selectedName = name;
        this.opened.clear();
        session.choose(session.matches?.names[name] ? {} : { search: "" });
        table.list.select(table.list.selected);
        table.element.focus();
    }

    /**
     * @param {string} title
     * @param {Weights[]} rows
     * @returns {HTMLElement}
     */
    listNeighbours(title, rows) {
        const { session } = this;
        rows.sort((a, b) => b.total - a.total);
        const shown = this.opened.has(title) ? rows : rows.slice(0, MOST_NEIGHBOURS);
        const section = make("section", "", make("h2", "", title), rows.length ? "" : make("p", "faint", "none"));
        for (const { name, total } of shown)
            section.append(makeButton("neighbour", () => this.goTo(name),
                makeShare(session, total), ...makeName(session, name)));
        if (shown.length < rows.length)
            section.append(makeButton("neighbour more", () => {
                this.opened.add(title);
                const whole = this.listNeighbours(title, rows);
                section.replaceWith(whole);
                whole.querySelectorAll("button")[shown.length].focus();
            }, `and ${formatCount(rows.length - shown.length)} more`));
        return section;
    }

    /** @param {Weights | undefined} row */
    describe(row) {
        const { query } = this.session;
        this.session.select(row ?? null);
        this.neighbours.replaceChildren(...row ? [
            this.listNeighbours("Called by", query.callers(row.name)),
            this.listNeighbours("Calls", query.callees(row.name)),
        ] : []);
    }

    draw() {
        const { query, matches, profile: { names: { text } } } = this.session;
        const rows = query.functions()
            .filter((row) => row.total >= query.least && (!matches || matches.names[row.name]))
            .sort((a, b) => this.order.compare?.(a, b) || b.self - a.self || b.total - a.total ||
                (text[a.name] < text[b.name] ? -1 : 1));
        this.columns.forEach((column, i) => {
            if (column.compare)
                this.table.headings[i].ariaSort = column === this.order ? "other" : "none";
        });
        this.table.show(rows, rows.findIndex((row) => row.name === this.selectedName));
        this.describe(this.table.selected);
    }
}
