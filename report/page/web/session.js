// What the reader has chosen, and what follows from it. Every part of the page draws from this.
import { CallTree } from "./call_tree.js";
import { formatCount, formatDuration, formatInstant, formatPercent, formatWeight } from "./format.js";
import { Palette } from "./palette.js";
import { Query, meanOf, pathsThrough } from "./query.js";

/** @import {Profile, Range} from "./profile.js" */
/** @import {Filter, Weights} from "./query.js" */

/** @typedef {Filter & {view: string, inverted: boolean, search: string}} Choices */

/**
 * A tab.
 * @typedef {object} View
 * @property {string} id
 * @property {string} title
 * @property {HTMLElement} element
 * @property {HTMLElement} focusTarget
 * @property {() => void} draw
 * @property {boolean} [inverts]
 * @property {string} [hint] For the bar at the bottom, while nothing is selected.
 * @property {(step: number) => void} [findNext] A step of 0 goes to the first match.
 */

/**
 * Text matches as it stands, so that `operator[]` needs no escapes, and as a regular expression.
 * @param {string} search
 * @returns {(text: string) => boolean}
 */
export function matcherOf(search) {
    const lowered = search.toLowerCase();
    let regex = /$^/;
    try {
        regex = new RegExp(search, "i");
    } catch {
        // It is plain text, then.
    }
    return (text) => text.toLowerCase().includes(lowered) || regex.test(text);
}

export class Session {
    /**
     * @param {Profile} profile
     * @param {Choices} choices
     */
    constructor(profile, choices) {
        this.profile = profile;
        this.choices = choices;
        this.palette = new Palette(profile);
        this.query = new Query(profile, choices);
        this.matches = this.search();
        /** @type {CallTree | null} */
        this.knownTree = null;
        /** @type {Weights | null} The row or the box that is selected. */
        this.selection = null;
        this.onChange = () => {};
        this.onSelect = () => {};
    }

    /** @param {Partial<Choices>} changes */
    choose(changes) {
        Object.assign(this.choices, changes);
        if (["wall", "threads", "range", "focused", "ignored"].some((key) => key in changes))
            this.query = new Query(this.profile, this.choices);
        if ("search" in changes)
            this.matches = this.search();
        this.onChange();
    }

    /**
     * Widens the range to whole ticks.
     * @param {number} from
     * @param {number} to
     */
    chooseRange(from, to) {
        const { tick } = this.query.series;
        const range = { from: Math.floor(from / tick) * tick, to: Math.ceil(to / tick) * tick };
        this.choose({ range: range.to > range.from ? range : null });
    }

    /** @param {Weights | null} selection */
    select(selection) {
        this.selection = selection;
        this.onSelect();
    }

    /** The names that match, and the paths through them; null without a search. */
    search() {
        if (!this.choices.search)
            return null;
        const accepts = matcherOf(this.choices.search);
        const names = Uint8Array.from(this.profile.names.text,
            (text, name) => +(name > 0 && accepts(text)));
        return { names, paths: pathsThrough(this.profile.paths, (name) => names[name] > 0) };
    }

    get tree() {
        const { query, choices: { inverted } } = this;
        if (this.knownTree?.query !== query || this.knownTree.inverted !== inverted)
            this.knownTree = new CallTree(query, inverted);
        return this.knownTree;
    }

    /** @param {number} name */
    nameText(name) {
        return this.profile.names.text[name] || "all";
    }

    /** @param {number} weight */
    weightText(weight) {
        return formatWeight(this.profile.measure, weight);
    }

    /** @param {number} weight */
    shareText(weight) {
        return formatPercent(weight, this.query.weight);
    }

    /**
     * Labels and values.
     * @param {Weights} weights
     */
    figures(weights) {
        const { total, self, calls, duration, longest, start } = weights;
        if (start !== undefined)
            return [["Time", formatDuration(duration)], ["Self", formatDuration(self)],
                ["Start", formatInstant(start, total / 10, start)]];
        /** @param {number} weight */
        const both = (weight) => `${this.weightText(weight)} · ${this.shareText(weight)}`;
        return [["Total", both(total)], ["Self", both(self)], ...calls ? [
            ["Calls", formatCount(calls)],
            ["Mean", formatDuration(meanOf(weights))],
            ["Longest", formatDuration(longest)],
        ] : []];
    }
}
