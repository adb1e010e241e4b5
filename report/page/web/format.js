// Numbers as text, digit for digit as base/units.c writes them; and names that have to fit.

/** @import {Measure} from "./profile.js" */

export const TIME_UNIT = "nanoseconds";

/** @type {[string, number][]} */
const TIME_UNITS = [["ns", 1], ["us", 1e3], ["ms", 1e6], ["s", 1e9], ["min", 60e9], ["h", 3600e9]];
/** @type {[string, number][]} */
const SIZE_UNITS = [["B", 1], ["KiB", 2 ** 10], ["MiB", 2 ** 20], ["GiB", 2 ** 30]];

/**
 * Like printf(), which rounds a tie to even where toFixed() rounds it up.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
    const isTie = (value * 2 ** (decimals + 1)) % 2 === 1;
    const scale = 10 ** decimals;
    return (isTie ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals);
}

/**
 * @param {number} amount
 * @param {[string, number][]} units
 */
function formatQuantity(amount, units) {
    const [unit, size] = units.find((each) => amount / each[1] < 999.5) ?? units[units.length - 1];
    const value = amount / size;
    return `${fixed(value, size === 1 ? 0 : +(value < 99.95) + +(value < 9.995))} ${unit}`;
}

/** @param {number} ns */
export function formatDuration(ns) {
    return ns ? formatQuantity(ns, TIME_UNITS) : "0 s";
}

/**
 * A point in time, with the digits to tell it from one that is `step` away.
 * @param {number} ns
 * @param {number} step
 * @param {number} latest The same for all that should share a unit.
 */
export function formatInstant(ns, step, latest) {
    const [unit, size] = TIME_UNITS[latest >= 1e9 ? 3 : latest >= 1e6 ? 2 : 1];
    const decimals = Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9);
    return `${(ns / size).toFixed(Math.max(decimals, 0))} ${unit}`;
}

/** @param {number} count */
export function formatCount(count) {
    return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} bytes */
export function formatSize(bytes) {
    return formatQuantity(bytes, SIZE_UNITS);
}

/**
 * @param {Measure} measure
 * @param {number} weight
 */
export function formatWeight({ unit, weightPerCount }, weight) {
    if (unit === TIME_UNIT)
        return formatDuration(weight);
    if (unit === "bytes")
        return formatSize(weight);
    const count = weight / (weightPerCount || 1);
    return count >= 1000 ? formatCount(Math.round(count)) : String(Number(count.toPrecision(4)));
}

/**
 * @param {Measure} measure
 * @param {number} difference
 */
export function formatSignedWeight(measure, difference) {
    return `${difference < 0 ? "-" : "+"}${formatWeight(measure, Math.abs(difference))}`;
}

/**
 * @param {number} old
 * @param {number} now
 */
export function formatGrowth(old, now) {
    if (!old !== !now)
        return old ? "gone" : "new";
    const percent = old && 100 * (now - old) / old;
    return `${percent < 0 ? "-" : "+"}${fixed(Math.abs(percent), +(percent < 1000))}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCounted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatPercent(part, whole) {
    const percent = whole ? 100 * (part / whole) : 0;
    if (percent > 0 && percent < 0.05)
        return "<0.1%";
    return `${fixed(part < whole ? Math.min(percent, 99.9) : percent, 1)}%`;
}

/**
 * Cuts a name down to some letters. Names mostly differ at their end, so more of that is kept.
 * @param {string} name
 * @param {number} room
 */
export function fitName(name, room) {
    if (name.length <= room)
        return name;
    const letters = [...name], kept = Math.min(room, letters.length) - 1;
    if (kept < 2)
        return "";
    const qualifiers = name.lastIndexOf("::");
    const ownLength = qualifiers < 0 ? 0 : name.length - qualifiers - 2;
    const head = Math.max(Math.min(Math.floor(kept / 3), kept - ownLength), 0);
    return `${letters.slice(0, head).join("")}…${letters.slice(head - kept).join("")}`;
}
