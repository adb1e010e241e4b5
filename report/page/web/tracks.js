// Draws one row of the timeline: the ruler, the activity of threads, or markers.
import { clamp, drawFitted } from "./dom.js";
import { TIME_UNIT, formatInstant } from "./format.js";

/** @import {Palette} from "./palette.js" */
/** @import {Range, Resident, Solo} from "./profile.js" */
/** @import {Session} from "./session.js" */

/** @typedef {{context: CanvasRenderingContext2D, width: number, height: number, window: Range}} Chart */

/** With fewer, a bar shows chance more than load. */
const LEAST_SAMPLES_A_BAR = 4;

/**
 * @param {Chart} chart
 * @param {Palette} palette
 */
export function drawRuler({ context, width, height, window: { from, to } }, palette) {
    const least = Math.max((to - from) * Math.min(90, width / 4) / width, 1), power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    context.font = `11px ${palette.font}`;
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
        const x = Math.round((time - from) / (to - from) * width);
        const text = formatInstant(time, step, to);
        context.fillStyle = palette.line;
        context.fillRect(x, 4, 1, height);
        context.fillStyle = palette.faint;
        if (x + 5 + context.measureText(text).width < width)
            context.fillText(text, x + 5, height / 2 + 1);
    }
}

/**
 * Shades the time in which a process existed, which shows those that only wait.
 * @param {Chart} chart
 * @param {Palette} palette
 * @param {Range} life
 */
export function drawLife({ context, width, height, window: { from, to } }, palette, life) {
    const [left, right] = [life.from, life.to].map((time) => clamp((time - from) / (to - from), -1, 2) * width);
    context.fillStyle = palette.dimmed;
    context.fillRect(left, 3, Math.max(right - left, 1), height - 3);
}

/**
 * @param {Chart} chart
 * @param {Palette} palette
 * @param {Solo[]} solos
 */
export function drawSolos({ context, width, height, window: { from, to } }, palette, solos) {
    context.font = `11px ${palette.font}`;
    for (const solo of solos) {
        const [left, right] = [solo.from, solo.to].map((time) => clamp((time - from) / (to - from), 0, 1) * width);
        context.fillStyle = palette.shade(30, 62, 0);
        context.fillRect(left, 3, right - left - (right - left > 4 ? 1 : 0), height - 5);
        context.fillStyle = palette.text;
        drawFitted(context, solo.brief, left + 4, height / 2 + 1, right - left - 7);
    }
}

/**
 * @param {Chart} chart
 * @param {Palette} palette
 * @param {Resident} resident
 */
export function drawResident({ context, width, height, window: { from, to } }, palette, { time, bytes }) {
    const most = bytes.reduce((a, b) => Math.max(a, b), 1);
    const edge = (/** @type {number} */ i) => Math.round(clamp(((time[i] ?? to) - from) / (to - from), 0, 1) * width);
    context.fillStyle = palette.shade(200, 45, 0);
    bytes.forEach((amount, i) => context.fillRect(edge(i), height, edge(i + 1) - edge(i), -amount / most * (height - 3)));
}

/**
 * The weight in each bar, by the ink of the function that it ends in; after those, the matches.
 * @param {Session} session
 * @param {number[]} threads
 * @param {Range} window
 * @param {number} barCount
 */
function weighBars({ profile, query, matches, palette: { inks, inkOf } }, threads, { from, to }, barCount) {
    const { paths, measure } = profile;
    const { firsts, time, weight, path, lasts, tick, wall, calls } = query.series;
    const layers = Array.from({ length: inks.length + 1 }, () => new Float64Array(barCount));
    const barLength = (to - from) / barCount;
    /** What one thread has put into each bar. */
    const used = new Float64Array(barCount);
    /** @param {number} i */
    const layerOf = (i) =>
        layers[matches?.paths[path[i]] ? inks.length : inkOf[paths.name[path[i]]]];

    /** @param {number} i A sample of time stands for the time before it; a sum of calls for its tick. */
    const spread = (i) => {
        const before = !calls && measure.unit === TIME_UNIT ? weight[i] : 0;
        const length = calls ? Math.max(weight[i], tick) : before || 1;
        const left = (time[i] - from - before) / barLength;
        const right = Math.min(left + length / barLength, barCount), layer = layerOf(i);
        for (let bar = Math.max(Math.floor(left), 0); bar < right; bar++) {
            const part = weight[i] / length * barLength * (Math.min(right, bar + 1) - Math.max(left, bar));
            layer[bar] += part;
            used[bar] += part;
        }
    };
    /** @param {number} i A wait may be the sum of many, so it goes where the thread has room. */
    const pour = (i) => {
        const left = Math.max(time[i] - from, 0) / barLength, layer = layerOf(i);
        let rest = weight[i] - Math.max(from - time[i], 0);
        for (let bar = Math.floor(left); rest > 0 && bar < barCount; bar++) {
            const part = clamp(barLength - used[bar], 0, Math.min(rest, (bar + 1 - left) * barLength));
            layer[bar] += part;
            used[bar] += part;
            rest -= part;
        }
    };
    for (const thread of threads) {
        used.fill(0);
        for (const add of wall ? [spread, pour] : [spread])
            for (let i = firsts[thread]; i < firsts[thread + 1]; i++)
                if ((wall && lasts[i] ? pour : spread) === add && weight[i] && !query.dropped[path[i]])
                    add(i);
    }
    return layers;
}

/**
 * A full bar is a thread that is busy all the time, or else the highest bar.
 * @param {Chart} chart
 * @param {Session} session
 * @param {number[]} threads
 * @param {boolean} isSum Whether they can run at once.
 */
export function drawActivity({ context, width, height, window }, session, threads, isSum) {
    const { profile: { measure: { unit, period } }, query, palette, matches } = session, { inks } = palette;
    const length = window.to - window.from;
    const barCount = Math.ceil(query.series.calls ? width / 2
        : Math.min(width / 3, Math.max(length / period / LEAST_SAMPLES_A_BAR, 100)));
    const layers = weighBars(session, threads, window, barCount);
    const sums = layers.reduce((sum, layer) => sum.map((each, bar) => each + layer[bar]));
    const busy = unit === TIME_UNIT ? length / barCount : 0;
    const full = !isSum && busy ? busy : Math.max(busy, ...sums);

    const order = [inks.length, ...[...inks.keys()].sort((a, b) => +inks[a].idle - +inks[b].idle)];
    const edge = (/** @type {number} */ bar) => Math.round(bar * width / barCount);
    const floors = new Float64Array(barCount).fill(height);
    for (const ink of order) {
        context.fillStyle = ink === inks.length ? palette.match : palette.solids[ink];
        context.globalAlpha = matches && ink < inks.length ? 0.25 : matches ? 0.8 : 1;
        layers[ink].forEach((weight, bar) => {
            if (!weight)
                return;
            // Whole pixels leave no seams. The lowest layer gets one however little it weighs.
            const floor = Math.floor(floors[bar]);
            floors[bar] -= weight / Math.max(full, sums[bar]) * (height - 3.5);
            const top = Math.floor(floors[bar]);
            context.fillRect(edge(bar), top, edge(bar + 1) - edge(bar), floor - top);
        });
    }
}

/**
 * Visits the markers that are in sight. One that lies inside another is inset.
 * @param {Omit<Chart, "context" | "height">} chart
 * @param {Session} session
 * @param {number[]} markers By start.
 * @param {(marker: number, left: number, right: number, level: number) => void} visit
 */
export function eachMarker({ width, window: { from, to } }, session, markers, visit) {
    const { start, length } = session.profile.markers, scale = width / (to - from);
    /** @type {number[]} */
    const ends = [], covered = [];
    for (const marker of markers) {
        const end = start[marker] + length[marker];
        if (end < from || start[marker] >= to)
            continue;
        while (ends[ends.length - 1] <= start[marker])
            ends.pop();
        const level = Math.min(ends.push(end) - 1, 3);
        const left = Math.max((start[marker] - from) * scale, 0);
        const right = Math.max(Math.min((end - from) * scale, width), left + 2);
        if (right >= (covered[level] ?? 0) + 1)
            visit(marker, left, covered[level] = right, level);
    }
}

/**
 * @param {Chart} chart
 * @param {Session} session
 * @param {number[]} markers
 */
export function drawMarkers(chart, session, markers) {
    const { context, height } = chart, { palette, profile: { markers: { texts, name, length, thread } } } = session;
    context.font = `11px ${palette.font}`;
    eachMarker(chart, session, markers, (marker, left, right, level) => {
        const top = Math.floor(height / 2) - 9 + 3 * level, bottom = Math.floor(height / 2) + 10;
        const middle = (top + bottom) / 2;
        context.fillStyle = palette.shade(190 + 47 * name[marker], thread[marker] < 0 ? 12 : 62,
            (right - left < 6 && thread[marker] >= 0 ? 20 : 0) + 4 * level);
        context.beginPath();
        if (length[marker])
            context.roundRect(left, top, Math.max(right - left - 1, 1.5), bottom - top, 2);
        else
            context.arc(left, middle, 3, 0, 2 * Math.PI);
        context.fill();
        context.fillStyle = palette.text;
        drawFitted(context, texts[name[marker]], left + 4, middle + 1, right - left - 7);
    });
}
