// Which texts a search matches, in the page and in the SVG.
import { formatPercent } from "./format.js";

/** `[blocked: poll]` and `operator+` are meant as names, even where there is no such name. */
const PLAINLY_A_NAME = /^\[[^\]]*\]$|operator ?[-+*/%^&|~!=<>()[\]]+$/i;

/**
 * A search is text, in either letter case. Only if no text has it is it a regular expression.
 * @param {string} search
 * @param {string[]} texts
 * @returns {{found: Uint8Array, isRegex: boolean}}
 */
export function searchTexts(search, texts) {
    const lowered = search.toLowerCase();
    const found = Uint8Array.from(texts, (text) => +text.toLowerCase().includes(lowered));
    if (found.includes(1) || PLAINLY_A_NAME.test(search))
        return { found, isRegex: false };
    try {
        const regex = new RegExp(search, "i");
        texts.forEach((text, i) => {
            found[i] = +(text !== "" && regex.test(text));
        });
    } catch {
        // It is neither, then.
    }
    return { found, isRegex: found.includes(1) };
}

/**
 * The share of each run that has one of the names on its stack; "" if none has.
 * @param {import("./paths.js").Paths} paths
 * @param {ArrayLike<number>[]} runs The totals, by path.
 * @param {Uint8Array} found By name.
 */
export function describeShares({ name, end }, runs, found) {
    const sums = runs.map((totals) => {
        let sum = 0;
        for (let path = 1; path < totals.length; path = found[name[path]] ? end[path] : path + 1)
            sum += found[name[path]] * totals[path];
        return sum;
    });
    return sums.some(Boolean) ? sums.map((sum, run) => formatPercent(sum, runs[run][0])).join(" → ") : "";
}
