// The callers and the callees of one function.
import { make, makeButton } from "./dom.js";
import { formatCount, formatSignedWeight } from "./format.js";
import { makeName, makeShare } from "./table.js";

/** @import {Weights} from "./query.js" */
/** @import {Session} from "./session.js" */

const MOST_NEIGHBOURS_AT_FIRST = 12;

export class Neighbours {
    /**
     * @param {Session} session
     * @param {(name: number) => void} goTo
     */
    constructor(session, goTo) {
        this.session = session;
        this.goTo = goTo;
        this.element = make("aside", "neighbours");
        this.name = 0;
        /** @type {Set<string>} The titles of the lists that the reader has opened. */
        this.opened = new Set();
        const paths = session.profile.comparison?.paths;
        /** By path. In a diff, these are summed in place of the weights. */
        this.differences = paths?.new.map((total, path) => total - paths.old[path]);
    }

    /** @param {Weights} row */
    makeRow({ name, total }) {
        const { session } = this;
        const amount = this.differences ? make("span", "difference", formatSignedWeight(session.profile.measure, total))
            : makeShare(session, total);
        return makeButton("neighbour", () => this.goTo(name), amount, ...makeName(session, name));
    }

    /**
     * @param {string} title
     * @param {Weights[]} rows
     * @returns {HTMLElement}
     */
    makeList(title, rows) {
        rows.sort((a, b) => Math.abs(b.total) - Math.abs(a.total));
        const shown = this.opened.has(title) ? rows : rows.slice(0, MOST_NEIGHBOURS_AT_FIRST);
        const list = make("section", "", make("h2", "", title), rows.length ? "" : make("p", "faint", "none"));
        for (const row of shown)
            list.append(this.makeRow(row));
        if (shown.length < rows.length)
            list.append(makeButton("neighbour more", () => {
                this.opened.add(title);
                const whole = this.makeList(title, rows);
                list.replaceWith(whole);
                whole.querySelectorAll("button")[shown.length].focus();
            }, `and ${formatCount(rows.length - shown.length)} more`));
        return list;
    }

    /** @param {number} name 0 for none. */
    show(name) {
        const { query } = this.session;
        if (name !== this.name)
            this.opened.clear();
        this.name = name;
        this.element.replaceChildren(...name ? [
            this.makeList("Called by", query.callers(name, this.differences)),
            this.makeList("Calls", query.callees(name, this.differences)),
        ] : []);
    }
}
