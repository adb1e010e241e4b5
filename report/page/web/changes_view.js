// The table of `sps diff`.
import { make } from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { FunctionsView } from "./functions_view.js";
import { meanOf } from "./query.js";
import { changeColumns, makeName } from "./table.js";

/** @import {CallCounts, ChangedFunction, Comparison} from "./comparison.js" */
/** @import {Weights} from "./query.js" */
/** @import {Session} from "./session.js" */
/** @import {Column} from "./table.js" */

/** @param {Weights} row */
const changeOf = (row) => /** @type {ChangedFunction} */ (row.change);

/** @type {Record<string, Column<Weights>["compare"]>} The rows come in the order of their changes. */
const CHANGE_ORDERS = {
    Change: () => 0,
    Old: (a, b) => changeOf(b).old - changeOf(a).old,
    New: (a, b) => changeOf(b).new - changeOf(a).new,
};

/** @type {Record<string, (counts: CallCounts) => string>} */
const COUNT_FIGURES = {
    Calls: ({ calls }) => formatCount(calls),
    Mean: (counts) => formatDuration(meanOf(counts)),
    Longest: ({ longest }) => formatDuration(longest),
};

/**
 * @param {Session} session
 * @param {Comparison} comparison
 * @returns {Column<Weights>[]}
 */
function listChangeColumns(session, { rows, byTotal }) {
    return [
        ...changeColumns(session).map((column) => ({ ...column, compare: CHANGE_ORDERS[column.title] })),
        ...Object.entries(rows[0]?.counts ? COUNT_FIGURES : {}).map(([title, text], i) => ({
            title,
            kind: `number pair minor${i ? " spare" : ""}`,
            cell: (/** @type {Weights} */ row) => [changeOf(row).counts?.map(text).join(" → ") ?? ""],
        })),
        {
            title: `Function, by ${byTotal ? "total" : "self"}`,
            kind: "name",
            // A label is the name, and then maybe the library code that counts with it.
            cell: (row) => [...makeName(session, row.name),
                make("span", "text aside faint", changeOf(row).label.slice(session.nameText(row.name).length))],
        },
    ];
}

export class ChangesView extends FunctionsView {
    /**
     * @param {Session} session
     * @param {Comparison} comparison
     */
    constructor(session, comparison) {
        super(session, "changes", "Changes", listChangeColumns(session, comparison));
        this.rows = comparison.rows.map((change) =>
            ({ name: change.name, self: 0, total: 0, calls: 0, duration: 0, longest: 0, change }));
        this.element.prepend(make("div", "above-remarks", this.table.element,
            make("p", "remarks faint", comparison.remarks.join(" "))));
    }

    /**
     * A function with no weight of its own has no row, so the graph shows it.
     * @param {number} name
     */
    goTo(name) {
        if (this.rows.some((row) => row.name === name))
            super.goTo(name);
        else
            this.session.choose({ view: "flame", search: this.session.nameText(name) });
    }

    listRows() {
        return this.rows;
    }
}
