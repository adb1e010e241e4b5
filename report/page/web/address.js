// The reader's choices in the address, after its "#", so that a reload or a link keeps them.

/** @import {Profile} from "./profile.js" */
/** @import {Choices} from "./session.js" */

/**
 * @param {Profile} profile
 * @returns {Choices}
 */
export function readAddress({ names, threads, markers, allSeries, startsWithWall, comparison }) {
    const fields = new URLSearchParams([...new URLSearchParams(location.hash.slice(1))]
        .filter(([key]) => !comparison || key === "view" || key === "search"));
    /** @param {string} key */
    const namesAt = (key) =>
        fields.getAll(key).map((text) => names.text.indexOf(text)).filter((name) => name > 0);
    const [from, to] = (fields.get("time") ?? "").split("..").map((text) => parseInt(text));
    const marker = parseInt(fields.get("marker") ?? "");
    const wall = fields.has("measure") ? fields.get("measure") === "wall" : startsWithWall;
    return {
        view: fields.get("view") ?? "",
        inverted: fields.has("inverted"),
        search: fields.get("search") ?? "",
        wall: wall && allSeries.some((series) => series.wall),
        threads: fields.getAll("thread").map(Number).filter((thread) => threads[thread]),
        range: from < to ? { from, to } : null,
        marker: from < to && marker in markers.name ? marker : null,
        focused: namesAt("focus"),
        ignored: namesAt("ignore"),
    };
}

/**
 * @param {Profile} profile
 * @param {Choices} choices
 */
export function writeAddress({ names, startsWithWall }, choices) {
    const { view, inverted, search, wall, range, marker } = choices;
    const fields = new URLSearchParams([
        ...view ? [["view", view]] : [],
        ...inverted ? [["inverted", "1"]] : [],
        ...search ? [["search", search]] : [],
        ...wall === startsWithWall ? [] : [["measure", wall ? "wall" : "cpu"]],
        ...range ? [["time", `${range.from}ns..${range.to}ns`]] : [],
        ...marker === null ? [] : [["marker", String(marker)]],
        ...choices.threads.map((thread) => ["thread", String(thread)]),
        ...choices.focused.map((name) => ["focus", names.text[name]]),
        ...choices.ignored.map((name) => ["ignore", names.text[name]]),
    ]).toString();
    if (fields !== location.hash.slice(1))
        history.replaceState(null, "", `${location.href.split("#")[0]}#${fields}`);
}
