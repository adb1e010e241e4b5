// The bars around the view: what was recorded, what is chosen, and what is selected.
import { byId, make, makeButton } from "./dom.js";
import { formatCounted, formatDuration, formatInstant, formatPercent } from "./format.js";
import { describeShares } from "./search.js";
import { describeThreads } from "./track_list.js";

/** @import {Profile, Range} from "./profile.js" */
/** @import {Choices, Session, View} from "./session.js" */

/** @param {Profile} profile */
function defaultHint({ comparison, measure }) {
    if (comparison)
        return "A stack is as wide as the larger of its two weights.";
    return measure.weightPerCount ? "" : "Drag across the timeline to choose a range.";
}

/** @param {Session} session */
export function drawHeader({ profile }) {
    const { comparison } = profile, recordings = comparison ? [comparison.old, profile] : [profile];
    byId("target").textContent = byId("target").title = [...new Set(recordings.map(({ target }) => target))].join(" → ");
    byId("summary").replaceChildren(...recordings.map(({ summary }, i) =>
        make("p", "", comparison ? `${["Old", "New"][i]} ${comparison.files[i]}: ` : "", summary)));
    const stacks = recordings.flatMap((each) => each.stacks), warnings = recordings.flatMap((each) => each.warnings);
    /** @param {typeof stacks} kinds */
    const count = (kinds) => kinds.reduce((sum, kind) => sum + kind.samples, 0);
    const complete = count(stacks.filter(({ name }) => name === "complete"));
    const verdicts = count(stacks) ? [`${formatPercent(complete, count(stacks))} complete`] : [];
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
        const { texts, name, thread } = profile.markers, own = profile.threads[thread[marker]];
        const where = own ? ` on ${own.name} ${own.tid}` : "";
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
    const { profile, query } = session, { comparison } = profile;
    byId("kept").replaceChildren(...comparison
        ? [make("b", `is-${comparison.paths.verdict[0]}`, comparison.headline), " ", make("b", "is-more", comparison.endings)]
        : [make("b", "", session.weightText(query.weight)), " ", describeWeight(session)]);
    const chips = listFilters(session).map(({ text, undo }) => Object.assign(makeButton("chip", () => {
        session.choose(undo);
        refocus();
    }, text), { title: "Drop this filter" }));
    const fixed = Object.assign(make("span", "chip", profile.filter),
        { title: "The page was exported with this filter" });
    const scaled = comparison && comparison.scale !== 1
        ? [make("span", "chip", `old figures scaled by ${Number(comparison.scale.toPrecision(3))}`)] : [];
    byId("filters").replaceChildren(...profile.filter ? [fixed] : [], ...scaled, ...chips);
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
export function drawChangeLegend({ palette }) {
    /** @type {[string, number, number, import("./comparison.js").Verdict][]} */
    const keys = [["gone", 1, 0, "less"], ["halved", 2, 1, "less"], ["unsure", 1, 1, "unsure"],
        ["doubled", 1, 2, "more"], ["new", 0, 1, "more"]];
    byId("legend").title = "The colours of the flame graph";
    byId("legend").replaceChildren(...keys.map(([label, old, now, verdict]) =>
        make("span", "", palette.makeSwatch(palette.changeShade({ old, new: now, verdict })), label)));
}

/** @param {Session} session */
function findInNames({ matches, query, profile: { paths, comparison } }) {
    const runs = comparison ? [comparison.paths.old, comparison.paths.new] : [query.total];
    return { text: matches ? describeShares(paths, runs, matches.names) : "", isRegex: !!matches?.isRegex };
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
    const { selection } = session, { hint = defaultHint(session.profile) } = view;
    const caption = selection?.name
        ? { title: selection.change?.label ?? session.nameText(selection.name), figures: session.figures(selection) }
        : view.caption;
    byId("actions").hidden = !selection?.name;
    byId("selection").replaceChildren(...caption ? [
        make("b", "", selection?.name ? session.palette.nameSwatch(selection.name) : "", caption.title),
        ...caption.figures.flatMap(([label, value]) =>
            [" ", make("span", "figure", make("span", "faint", `${label} `), value)]),
    ] : [make("span", "faint", hint, make("span", "minor", " Press ? for the keys."))]);
}
