// A row a function, beside the callers and the callees of the selected one.
import { bindKeys, make } from "./dom.js";
import { formatDuration } from "./format.js";
import { Neighbours } from "./neighbours.js";
import { Table, callColumns, makeName, moduleColumn, weightColumns } from "./table.js";

/** @import {Weights} from "./query.js" */
/** @import {Session} from "./session.js" */
/** @import {Column} from "./table.js" */

/**
 * @param {Session} session
 * @param {Weights} row
 */
function warnOf({ profile: { probeCost } }, { self, calls }) {
    const title = `About half of its time, or more, is the probes' ${formatDuration(probeCost)} a call`;
    return calls && Math.floor(self / calls) < probeCost
        ? [Object.assign(make("span", "chip", "inflated"), { title })] : [];
}

/**
 * @param {Session} session
 * @returns {Column<Weights>[]}
 */
function functionColumns(session) {
    const { text } = session.profile.names;
    return [
        ...weightColumns(session, "self", false),
        ...weightColumns(session, "total", true),
        ...callColumns(session),
        {
            title: "Function",
            kind: "name",
            cell: (row) => [...makeName(session, row.name), ...warnOf(session, row)],
            compare: (a, b) => text[a.name].localeCompare(text[b.name]),
        },
        moduleColumn(session),
    ];
}

export class FunctionsView {
    /** @param {Session} session */
    constructor(session, id = "functions", title = "Functions", columns = functionColumns(session)) {
        this.id = id;
        this.title = title;
        this.session = session;
        this.columns = columns;
        this.order = columns[0];
        this.selectedName = 0;
        this.table = new Table(id, "grid", columns, (row) => {
            this.selectedName = row.name;
            this.describe(row);
        });
        this.neighbours = new Neighbours(session, (name) => this.goTo(name));
        this.element = make("div", "split", this.table.element, this.neighbours.element);
        this.focusTarget = this.table.element;

        const orders = columns.filter((column) => column.compare);
        bindKeys(this.table.element, {
            s: () => this.sortBy(orders[(orders.indexOf(this.order) + 1) % orders.length]),
        });
        for (const column of orders)
            this.table.headings[columns.indexOf(column)].onclick = () => this.sortBy(column);
    }

    get emptiness() {
        return this.table.rows.length ? "" : this.session.explainNoMatch("function");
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
        session.choose(session.matches?.names[name] ? {} : { search: "" });
        table.list.select(table.list.selected);
        table.element.focus();
    }

    /** @param {Weights | undefined} row */
    describe(row) {
        this.session.select(row ?? null);
        this.neighbours.show(row?.name ?? 0);
    }

    /** @returns {Weights[]} In the order that breaks ties. */
    listRows() {
        const { query, profile: { names: { text } } } = this.session;
        return query.functions().filter((row) => row.total >= query.least)
            .sort((a, b) => b.self - a.self || b.total - a.total || (text[a.name] < text[b.name] ? -1 : 1));
    }

    draw() {
        const { matches } = this.session;
        const rows = this.listRows().filter((row) => !matches || matches.names[row.name]).sort(this.order.compare);
        this.columns.forEach((column, i) => {
            if (column.compare)
                this.table.headings[i].ariaSort = column === this.order ? "other" : "none";
        });
        this.table.show(rows, rows.findIndex((row) => row.name === this.selectedName));
        this.describe(this.table.selected);
    }
}
