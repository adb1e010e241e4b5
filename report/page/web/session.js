// What the reader has chosen, and what follows from it. Every part of the page draws from this.
import { CallTree } from "./call_tree.js";
import { CHANGE_FIGURES, ChangeTree } from "./comparison.js";
import { formatCount, formatDuration, formatInstant, formatPercent, formatWeight } from "./format.js";
import { Palette } from "./palette.js";
import { pathsThrough } from "./paths.js";
import { Query, meanOf } from "./query.js";
import { searchTexts } from "./search.js";
import { isSameThread } from "./track_list.js";

/** @import {Profile, Range} from "./profile.js" */
/** @import {Filter, Weights} from "./query.js" */

/**
 * `marker` is the one that has set the threads and the range, or null.
 * @typedef {Filter & {view: string, inverted: boolean, search: string, marker: number | null}} Choices
 * @typedef {{text: string, isRegex: boolean}} Found What the search box says.
 * @typedef {{title: string, figures: string[][]}} Caption
 */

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
 * @property {Caption} [caption] For that bar, where what is selected is no function.
 * @property {Found} [found] Where it searches other texts than the functions' names.
 * @property {string} [emptiness] Why it has no rows, or "".
 * @property {(step: number) => void} [findNext] A step of 0 goes to the first match.
 */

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
        if ("threads" in changes || "range" in changes)
            this.choices.marker = null;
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
     * @param {Partial<Choices>} others
     */
    chooseRange(from, to, others = {}) {
        const { tick } = this.query.series;
        const range = { from: Math.floor(from / tick) * tick, to: Math.ceil(to / tick) * tick };
        this.choose({ range: range.to > range.from ? range : null, ...others });
    }

    /**
     * Keeps its time on its thread, as `--marker` does. An instant gets some of its surroundings.
     * @param {number} marker
     */
    chooseMarker(marker) {
        const { markers: { start, length, thread }, threads, range } = this.profile, own = threads[thread[marker]];
        const margin = length[marker] ? 0 : (range.to - range.from) / 200;
        this.chooseRange(Math.max(start[marker] - margin, 0), start[marker] + length[marker] + margin,
            { marker, threads: [...threads.keys()].filter((each) => isSameThread(threads[each], own)) });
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
        const { found: names, isRegex } = searchTexts(this.choices.search, this.profile.names.text);
        return { names, isRegex, paths: pathsThrough(this.profile.paths, (name) => names[name] > 0) };
    }

    /** @param {string} noun What a table has no row of. */
    explainNoMatch(noun) {
        const { search } = this.choices;
        return search ? `No ${noun} matches “${search}”. Esc clears the search.` : `No ${noun} passes these filters.`;
    }

    get tree() {
        const { query, choices: { inverted }, profile: { comparison } } = this;
        if (this.knownTree?.query !== query || this.knownTree.inverted !== inverted)
            this.knownTree = comparison ? new ChangeTree(query, comparison) : new CallTree(query, inverted);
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
        const { total, self, calls, duration, longest, start, change } = weights;
        if (change)
            return Object.entries(CHANGE_FIGURES).map(([label, text]) => [label, text(change, this.profile.measure)]);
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
