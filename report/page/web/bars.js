// The bars around the view: what was recorded, what is chosen, and what is selected.
import { byId, make, makeButton } from "./dom.js";
import { formatCounted, formatDuration, formatInstant, formatPercent } from "./format.js";
import { describeThreads } from "./track_list.js";

/** @import {Range} from "./profile.js" */
/** @import {Choices, Session, View} from "./session.js" */

const RANGE_HINT = "Drag across the timeline to choose a range.";

/** @param {Session} session */
export function drawHeader({ profile: { target, summary, stacks, warnings } }) {
    byId("target").textContent = byId("target").title = target;
    byId("summary").textContent = summary;
    const all = stacks.reduce((sum, kind) => sum + kind.samples, 0);
    const verdicts = all ? [`${formatPercent(stacks[0].samples, all)} complete`] : [];
    if (warnings.length)
        verdicts.push(formatCounted(warnings.length, "note"));
    byId("verdict").textContent = verdicts.join(" · ") || "No notes";
    byId("verdict").title = warnings.map((warning) => warning.cause).join("\n");
    byId("verdict").classList.toggle("warns", warnings.length > 0);
}

/** @param {Range} range */
function describeRange({ from, to }) {
    const [start, end] = [from, to].map((ns) => formatInstant(ns, (to - from) / 50, to));
    return `${start} – ${end} (${formatDuration(to - from)})`;
}

/**
 * The filters that are on, the first to drop last.
 * @param {Session} session
 * @returns {{text: string, undo: Partial<Choices>}[]}
 */
export function listFilters({ profile, choices }) {
    const filters = [], { threads, range, marker } = choices;
    if (range && marker !== null) {
        const { texts, name } = profile.markers;
        const where = threads.length ? ` on ${describeThreads(profile, threads)}` : "";
        filters.push({ text: `${texts[name[marker]]}${where}, ${describeRange(range)}`, undo: { range: null, threads: [] } });
    } else {
        if (threads.length)
            filters.push({ text: describeThreads(profile, threads), undo: { threads: [] } });
        if (range)
            filters.push({ text: describeRange(range), undo: { range: null } });
    }
    for (const [key, word] of /** @type {const} */ ([["focused", "focus"], ["ignored", "ignore"]]))
        for (const name of choices[key])
            filters.push({
                text: `${word} ${profile.names.text[name]}`,
                undo: { [key]: choices[key].filter((other) => other !== name) },
            });
    return filters;
}

/** @param {Session} session */
function describeWeight({ profile: { measure: { caption, noun, weightPerCount } }, query: { series, samples } }) {
    if (series.wall)
        return "of wall time, summed over the threads";
    return weightPerCount ? `${caption}, with no times` : `${caption} · ${formatCounted(samples, noun)}`;
}

/**
 * @param {Session} session
 * @param {() => void} refocus The button that had the focus is gone.
 */
export function drawScope(session, refocus) {
    const { profile, query } = session;
    byId("kept").replaceChildren(make("b", "", session.weightText(query.weight)), " ", describeWeight(session));
    const chips = listFilters(session).map(({ text, undo }) => Object.assign(makeButton("chip", () => {
        session.choose(undo);
        refocus();
    }, text), { title: "Drop this filter" }));
    const fixed = Object.assign(make("span", "chip", profile.filter),
        { title: "The page was exported with this filter" });
    byId("filters").replaceChildren(...profile.filter ? [fixed] : [], ...chips);
}

/** @param {Session} session */
export function drawLegend(session) {
    const { profile, query, palette } = session;
    const weights = profile.tones.map(() => 0);
    query.self.forEach((self, path) => {
        weights[profile.names.tone[profile.paths.name[path]]] += self;
    });
    byId("legend").replaceChildren(...[...weights.keys()]
        .filter((tone) => weights[tone] > query.weight / 1000 && profile.tones[tone].label)
        .sort((a, b) => weights[b] - weights[a])
        .map((tone) => make("span", "", palette.toneSwatch(tone),
            `${profile.tones[tone].label} ${session.shareText(weights[tone])}`)));
}

/** @param {Session} session */
function findInNames(session) {
    const { matches, query } = session;
    const weight = matches ? query.self.reduce((sum, self, path) => sum + self * matches.paths[path], 0) : 0;
    return { text: weight ? session.shareText(weight) : "", isRegex: !!matches?.isRegex };
}

/**
 * @param {Session} session
 * @param {View} view
 */
export function drawFound(session, view) {
    const { text, isRegex } = view.found ?? findInNames(session);
    byId("found").textContent = session.choices.search && (text || "no match");
    byId("as-regex").hidden = !isRegex;
}

/**
 * The one place where a name is never cut.
 * @param {Session} session
 * @param {View} view
 */
export function drawSelection(session, view) {
    const { selection } = session, { hint = session.profile.measure.weightPerCount ? "" : RANGE_HINT } = view;
    const caption = selection?.name ? { title: session.nameText(selection.name), figures: session.figures(selection) }
        : view.caption;
    byId("actions").hidden = !selection?.name;
    byId("selection").replaceChildren(...caption ? [
        make("b", "", selection?.name ? session.palette.nameSwatch(selection.name) : "", caption.title),
        ...caption.figures.flatMap(([label, value]) =>
            [" ", make("span", "figure", make("span", "faint", `${label} `), value)]),
    ] : [make("span", "faint", hint, make("span", "minor", " Press ? for the keys."))]);
}
