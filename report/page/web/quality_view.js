// What was recorded, and how far to trust it.
import { make, makeFacts } from "./dom.js";
import { formatCount, formatPercent } from "./format.js";

/** @import {Session} from "./session.js" */

/** @type {Record<string, string>} */
const STACK_KINDS = {
    complete: "reached the thread's root",
    joined: "deeper than the kernel's copy; the outer part was added and verified",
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

/** @param {Session} session */
function makeStacksCard({ profile: { stacks } }) {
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
    return all ? [makeCard("Stacks", bar, make("table", "", ...rows))] : [];
}

/** @param {Session} session */
function makeGapsCard(session) {
    const { allSeries, paths } = session.profile;
    const notes = allSeries[0].gaps.map(({ path, weight, advice }) => makeNote(
        { cause: `${session.nameText(paths.name[path])} ${session.weightText(weight)}`, advice }));
    return notes.length ? [makeCard("CPU time that no sample shows", ...notes)] : [];
}

export class QualityView {
    /** @param {Session} session */
    constructor(session) {
        const { warnings, facts } = session.profile;
        this.id = "quality";
        this.title = "Quality";
        this.session = session;
        const notes = warnings.length ? warnings.map(makeNote)
            : [make("p", "faint", "Nothing casts doubt on this profile.")];
        this.element = this.focusTarget = make("div", "cards",
            makeCard("Notes", ...notes),
            ...makeGapsCard(session),
            ...makeStacksCard(session),
            makeCard("Recording", makeFacts(facts.filter(([label]) => label && label !== "Stacks"))));
        Object.assign(this.element, { id: this.id, tabIndex: 0 });
    }

    draw() {
        this.session.select(null);
    }
}
