// The rows of the timeline, and what threads are called.
import { formatCount, formatCounted } from "./format.js";

/** @import {Profile} from "./profile.js" */

/**
 * @typedef {object} Track
 * @property {string} label
 * @property {string} detail
 * @property {string} [title] Its tooltip.
 * @property {number[]} threads
 * @property {boolean} [isSum] Of the rows below it.
 * @property {number[]} [markers] If it shows these in place of samples.
 */

/**
 * @param {number[]} members
 * @param {(member: number) => unknown} keyOf
 */
function groupBy(members, keyOf) {
    /** @type {Map<unknown, number[]>} */
    const groups = new Map();
    for (const member of members)
        (groups.get(keyOf(member)) ?? groups.set(keyOf(member), []).get(keyOf(member)))?.push(member);
    return [...groups.values()];
}

/**
 * The profile has a new thread after each exec. To the reader, and in the header, it is the same.
 * @param {Profile} profile
 * @param {number[]} threads
 */
function joinExecs(profile, threads) {
    return groupBy(threads, (thread) => profile.threads[thread].tid);
}

/**
 * @param {Profile} profile
 * @param {number[]} threads
 */
export function describeThreads(profile, threads) {
    const count = joinExecs(profile, threads).length, { name, tid } = profile.threads[threads[threads.length - 1]];
    return count > 1 ? formatCounted(count, "thread") : `${name} ${tid}`;
}

/**
 * The busiest process first, and in it the busiest thread.
 * @param {Profile} profile
 */
export function listTracks(profile) {
    const { threads, threadCount, markers, allSeries: [{ firsts, weight }] } = profile;
    const weights = threads.map((_, i) => weight.slice(firsts[i], firsts[i + 1]).reduce((a, b) => a + b, 0));
    /** @param {number[][]} groups */
    const busiestFirst = (groups) => groups
        .map((group) => ({ group, sum: group.reduce((sum, thread) => sum + weights[thread], 0) }))
        .sort((a, b) => b.sum - a.sum).map(({ group }) => group);
    /** @type {number[][]} By thread, after the profiler's own. */
    const markersOf = Array.from({ length: threads.length + 1 }, () => []);
    markers.thread.forEach((thread, marker) => markersOf[thread + 1].push(marker));

    /** @type {Track[]} */
    const tracks = [], all = [...threads.keys()], count = joinExecs(profile, all).length;
    if (count > 1)
        tracks.push(count < threadCount ? {
            label: `${formatCount(count)} of ${formatCounted(threadCount, "thread")}`,
            detail: "",
            title: "The others have no samples here",
            threads: all,
            isSum: true,
        } : { label: formatCounted(count, "thread"), detail: "", threads: all, isSum: true });
    for (const process of busiestFirst(groupBy(all, (thread) => threads[thread].pid))) {
        for (const joined of busiestFirst(joinExecs(profile, process))) {
            const { name, tid } = threads[joined[joined.length - 1]];
            const own = joined.flatMap((thread) => markersOf[thread + 1]);
            tracks.push({ label: name, detail: String(tid), title: name, threads: joined });
            if (own.length)
                tracks.push({ label: "", detail: "markers", threads: joined, markers: own });
        }
    }
    if (markersOf[0].length)
        tracks.push({ label: "", detail: "the profiler's work", threads: [], markers: markersOf[0] });
    return tracks;
}
