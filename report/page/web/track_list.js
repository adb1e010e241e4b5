// The rows of the timeline, and what threads are called.
import { formatCount, formatCounted } from "./format.js";

/** @import {Profile, Range, Resident, Solo, Thread} from "./profile.js" */

/**
 * @typedef {object} Track
 * @property {string} label
 * @property {string} detail
 * @property {string} [title] Its tooltip.
 * @property {number[]} threads
 * @property {boolean} [isSum] Of the rows below it.
 * @property {Range} [life] If it is a whole process, among others.
 * @property {number[]} [markers] If it shows these in place of samples.
 * @property {Solo[]} [solos] Likewise.
 * @property {Resident} [resident] Likewise.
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
 * @param {Thread} one
 * @param {Thread | undefined} other
 */
export function isSameThread(one, other) {
    return one.tid === other?.tid && one.process === other.process;
}

/**
 * As the header counts them: neither an exec nor a new name makes another.
 * @param {Profile} profile
 * @param {number[]} threads
 */
function countThreads(profile, threads) {
    return new Set(threads.map((thread) => profile.threads[thread].tid)).size;
}

/**
 * @param {Profile} profile
 * @param {number[]} threads
 */
export function describeThreads(profile, threads) {
    const { name, tid, process } = profile.threads[threads[threads.length - 1]], { processes } = profile;
    const chosen = new Set(threads);
    const isProcess = processes.length > 1 &&
        profile.threads.every((thread, i) => (thread.process === process) === chosen.has(i));
    if (isProcess)
        return `${processes[process].command} (pid ${processes[process].pid})`;
    const count = countThreads(profile, threads);
    return count > 1 ? formatCounted(count, "thread") : `${name} ${tid}`;
}

/**
 * @param {Profile} profile
 * @returns {Track[]}
 */
function sumOfAll(profile) {
    const threads = [...profile.threads.keys()], count = countThreads(profile, threads), { threadCount } = profile;
    const label = `${count < threadCount ? `${formatCount(count)} of ` : ""}${formatCounted(threadCount, "thread")}`;
    const title = count < threadCount ? "The others have no samples here" : "";
    return count > 1 ? [{ label, detail: "", title, threads, isSum: true }] : [];
}

/**
 * The busiest process first, and in it the busiest thread.
 * @param {Profile} profile
 */
export function listTracks(profile) {
    const { threads, processes, markers, allSeries: [{ firsts, weight }] } = profile;
    const weights = threads.map((_, i) => weight.slice(firsts[i], firsts[i + 1]).reduce((a, b) => a + b, 0));
    /** @type {typeof groupBy} */
    const busiestFirst = (members, keyOf) => groupBy(members, keyOf)
        .map((group) => ({ group, sum: group.reduce((sum, thread) => sum + weights[thread], 0) }))
        .sort((a, b) => b.sum - a.sum).map(({ group }) => group);
    /** @type {number[][]} By thread, after the profiler's own. */
    const markersOf = Array.from({ length: threads.length + 1 }, () => []);
    markers.thread.forEach((thread, marker) => markersOf[thread + 1].push(marker));

    const tracks = sumOfAll(profile);
    if (profile.solos.length)
        tracks.push({ label: "", detail: "one command alone", threads: [], solos: profile.solos });
    for (const members of busiestFirst([...threads.keys()], (thread) => threads[thread].process)) {
        // What a thread did before an exec shares its row. What it did under another name does not.
        const rows = busiestFirst(members, (thread) => threads[thread].isFormerName ? threads[thread] : threads[thread].tid);
        const process = processes.length > 1 && processes[threads[members[0]].process];
        if (process)
            tracks.push({ label: process.brief, detail: String(process.pid), title: process.command, threads: members,
                isSum: rows.length > 1, life: process.life });
        for (const row of rows) {
            const { name, tid } = threads[row[row.length - 1]], own = row.flatMap((thread) => markersOf[thread + 1]);
            if (!process || rows.length > 1)
                tracks.push({ label: name, detail: String(tid), title: name, threads: row });
            if (own.length)
                tracks.push({ label: "", detail: "markers", threads: row, markers: own });
        }
    }
    if (markersOf[0].length)
        tracks.push({ label: "", detail: "the profiler's work", threads: [], markers: markersOf[0] });
    if (profile.resident?.time.length)
        tracks.push({ label: "", detail: "resident memory", threads: [], resident: profile.resident });
    return tracks;
}
