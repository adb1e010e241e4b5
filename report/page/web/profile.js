// The profile that report/page/data.c has put into the page. Times are nanoseconds.
import { standInForSamples } from "./comparison.js";
import { linkPaths } from "./paths.js";
import { unpack } from "./unpack.js";

/** @import {Comparison} from "./comparison.js" */
/** @import {Paths} from "./paths.js" */

/**
 * @typedef {{from: number, to: number}} Range Without its `to`.
 * @typedef {{label: string, hue: number, saturation: number, idle: boolean}} Tone
 * @typedef {{name: string, tid: number, process: number, isFormerName: boolean}} Thread
 * @typedef {Range & {brief: string}} Solo A stretch in which only that command ran.
 * @typedef {{pid: number, command: string, brief: string, life: Range}} Process
 * @typedef {{time: number[], bytes: number[]}} Resident Each amount holds until the next time.
 * @typedef {{cause: string, advice: string}} Warning
 * @typedef {{path: number, weight: number, advice: string}} Gap
 */

/**
 * What the weights are. See profile/query/measure.h.
 * @typedef {object} Measure
 * @property {string} unit
 * @property {string} heading
 * @property {string} caption What follows the weight of all that is shown.
 * @property {string} noun
 * @property {number} weightPerCount Not 0 for imported stacks, which have no times.
 * @property {number} period Between two samples.
 */

/**
 * The samples of the measure, or those of wall time, in columns: by thread, and then by time.
 * @typedef {object} Series
 * @property {boolean} wall
 * @property {number} tick Times are rounded down to this, so a range has to be too.
 * @property {number[]} firsts By thread, and one more: where its samples start.
 * @property {number[]} time
 * @property {number[]} weight
 * @property {number[]} path
 * @property {number[]} lasts 1 for a stretch of time, of which a range can take a part.
 * @property {number[]} calls Those that start in this tick. It is absent without call counts.
 * @property {number[]} duration Of those calls, summed.
 * @property {number[]} longest
 * @property {Gap[]} gaps
 */

/**
 * The longest single calls of a trace: by thread, and then by start.
 * @typedef {object} Calls
 * @property {number} count With those that are too short to be here.
 * @property {number[]} firsts
 * @property {number[]} depth
 * @property {number[]} path
 * @property {number[]} start
 * @property {number[]} length
 * @property {number[]} waited The part of `length` that the call is not to blame for.
 * @property {number[]} self
 */

/**
 * By thread, and then by start. The profiler's own have the thread -1.
 * @typedef {object} Markers
 * @property {string[]} texts
 * @property {number[]} thread
 * @property {number[]} start
 * @property {number[]} length
 * @property {number[]} name In `texts`.
 * @property {number[]} detail Likewise.
 */

/**
 * @typedef {object} Locks
 * @property {number[][]} waits Each is a lock, thread, path, time, weight, 1 if it lasts that long, and
 *     the texts of its waiter and its holder. A condition has the holder -1.
 * @property {number[]} titles By lock, in `texts`.
 * @property {string[]} texts
 */

/**
 * @typedef {object} Recording
 * @property {string} target
 * @property {string} summary
 * @property {[string, string][]} facts
 * @property {{name: string, samples: number}[]} stacks
 * @property {Warning[]} warnings
 */

/**
 * @typedef {Recording & Contents} Profile
 * @typedef {object} Contents
 * @property {Comparison} [comparison] In the page of a diff, where the rest is of the new profile.
 * @property {string} filter What the export has kept, or "".
 * @property {Measure} measure
 * @property {number} probeCost What a trace adds to each call.
 * @property {number} leastShare
 * @property {boolean} startsWithWall
 * @property {Range} range
 * @property {Tone[]} tones
 * @property {{text: string[], full: string[], module: string[], tone: number[]}} names
 * @property {Paths} paths
 * @property {Thread[]} threads An exec starts a new one, and each name that one gave up has its own.
 * @property {Process[]} processes
 * @property {Solo[]} solos
 * @property {number} threadCount As in `summary`: with those that have nothing to show.
 * @property {Series[]} allSeries
 * @property {Markers} markers
 * @property {Calls} calls
 * @property {Locks} locks
 * @property {Resident} [resident]
 */

/**
 * Columns that grow steadily are stored as differences, which compress well.
 * @param {number[]} column
 * @param {number} scale
 */
function addUp(column, scale = 1) {
    for (let i = 0, sum = 0; i < column.length; i++)
        column[i] = (sum += column[i]) * scale;
}

/**
 * @param {string} base64
 * @returns {Promise<Profile>}
 */
export async function unpackProfile(base64) {
    /** @type {Profile} */
    const profile = await unpack(base64);
    linkPaths(profile.paths);
    if (profile.comparison)
        standInForSamples(profile, profile.comparison);
    for (const series of profile.allSeries)
        addUp(series.time, series.tick);
    addUp(profile.markers.start);
    addUp(profile.calls.start);
    return profile;
}
