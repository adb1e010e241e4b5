// What was recorded, and how far to trust it.
import { make, makeFacts } from "./dom.js";
import { formatCount, formatPercent } from "./format.js";

/** @import {Recording} from "./profile.js" */
/** @import {Session} from "./session.js" */

/** @type {Record<string, string>} */
const STACK_KINDS = {
    complete: "reached the thread's root",
    joined: "beyond the kernel's copy; the rest was read at the sample",
    guessed: "crossed a frame without CFI by analysing code or scanning the stack",
    truncated: "the kernel's copy ended first",
    broken: "no rule to unwind by, or one that gave nonsense",
};

/**
 * @param {string} title
 * @param {Node[]} content
 */
function makeCard(title, ...content) {
    return make("section", "card", make("h2", "", title), ...content);
}

/** @param {{cause: string, advice: string}} note */
function makeNote({ cause, advice }) {
    return make("p", "note", make("b", "", cause), make("span", "faint", advice));
}

/**
 * @param {string} title
 * @param {Recording["stacks"]} stacks
 */
function makeStacksCard(title, stacks) {
    const all = stacks.reduce((sum, kind) => sum + kind.samples, 0);
    const bar = make("div", "meter", ...stacks.filter((kind) => kind.samples).map((kind) => {
        const part = make("i", kind.name);
        part.style.flexGrow = String(kind.samples);
        return part;
    }));
    const rows = stacks.map(({ name, samples }) => make("tr", samples ? "" : "faint",
        make("th", "", make("i", `swatch ${name}`), name),
        make("td", "", formatPercent(samples, all)),
        make("td", "", formatCount(samples)),
        make("td", "faint", STACK_KINDS[name] ?? "")));
    return all ? [makeCard(title, bar, make("table", "", ...rows))] : [];
}

/** @param {Session} session */
function makeGapsCard(session) {
    const { allSeries, paths } = session.profile;
    const notes = allSeries[0].gaps.map(({ path, weight, advice }) => makeNote(
        { cause: `${session.nameText(paths.name[path])} ${session.weightText(weight)}`, advice }));
    return notes.length ? [makeCard("CPU time that no sample shows", ...notes)] : [];
}

/**
 * @param {Recording} recording
 * @param {string} side Which of two it is.
 * @param {Node[]} gapCards
 */
function makeCards({ warnings, stacks, facts }, side, gapCards = []) {
    const notes = warnings.length ? warnings.map(makeNote)
        : [make("p", "faint", "Nothing casts doubt on this profile.")];
    return [
        makeCard(`${side}Notes`, ...notes),
        ...gapCards,
        ...makeStacksCard(`${side}Stacks`, stacks),
        makeCard(`${side}Recording`, makeFacts(facts.filter(([label]) => label && label !== "Stacks"))),
    ];
}

export class QualityView {
    /** @param {Session} session */
    constructor(session) {
        const { profile } = session;
        this.id = "quality";
        this.title = "Quality";
        this.session = session;
        const cards = profile.comparison
            ? [makeCards(profile.comparison.old, "Old: "), makeCards(profile, "New: ")].map((side) => make("div", "side", ...side))
            : makeCards(profile, "", makeGapsCard(session));
        this.element = this.focusTarget = make("div", "cards", ...cards);
        Object.assign(this.element, { id: this.id, tabIndex: 0 });
    }

    draw() {
        this.session.select(null);
    }
}
