// The timeline: a row a thread, with its markers under it. It chooses threads and a range of time.
import { bindKeys, byId, freshContext, make, makeFacts, showTooltip } from "./dom.js";
import { formatCounted, formatDuration } from "./format.js";
import { chooseMarker } from "./markers_view.js";
import { RangeChooser } from "./range_chooser.js";
import { RowList } from "./row_list.js";
import { drawActivity, drawMarkers, drawRuler, eachMarker } from "./tracks.js";

/** @import {Session} from "./session.js" */

/**
 * @typedef {object} Track
 * @property {string} label
 * @property {string} detail
 * @property {number[]} threads
 * @property {number[]} [markers] If it shows these in place of samples.
 */

const RULER_HEIGHT = 22;
const MOST_TRACKS_AT_FIRST = 6.5;

/**
 * The busiest process first, and in it the busiest thread.
 * @param {Session} session
 */
function listTracks({ profile: { threads, markers, allSeries } }) {
    const { firsts, weight } = allSeries[0];
    /** @type {Map<number, number>} */
    const ofProcess = new Map();
    const ofThread = threads.map(({ pid }, thread) => {
        const sum = weight.slice(firsts[thread], firsts[thread + 1]).reduce((a, b) => a + b, 0);
        ofProcess.set(pid, (ofProcess.get(pid) ?? 0) + sum);
        return sum;
    });
    const processWeight = (/** @type {number} */ thread) => ofProcess.get(threads[thread].pid) ?? 0;
    const all = [...threads.keys()].sort((a, b) => processWeight(b) - processWeight(a) ||
        threads[a].pid - threads[b].pid || ofThread[b] - ofThread[a]);

    /** @type {number[][]} By thread, after the profiler's own. */
    const markersOf = Array.from({ length: threads.length + 1 }, () => []);
    markers.thread.forEach((thread, marker) => markersOf[thread + 1].push(marker));
    /** @type {Track[]} */
    const tracks = [];
    if (all.length > 1)
        tracks.push({ label: formatCounted(all.length, "thread"), detail: "", threads: all });
    for (const thread of all) {
        const { name, tid } = threads[thread], own = markersOf[thread + 1];
        tracks.push({ label: name, detail: String(tid), threads: [thread] });
        if (own.length)
            tracks.push({ label: "", detail: "markers", threads: [thread], markers: own });
    }
    if (markersOf[0].length)
        tracks.push({ label: "", detail: "the profiler's work", threads: [], markers: markersOf[0] });
    return tracks;
}

export class Timeline {
    /** @param {Session} session */
    constructor(session) {
        this.session = session;
        this.tracks = listTracks(session);
        this.element = byId("tracks");
        this.trackHeight = this.tracks.length > 3 ? 26 : 34;
        this.list = new RowList(this.element, this.trackHeight, (index) => this.makeTrack(index));
        this.chooser = new RangeChooser(session, () => this.draw(), (event) => this.click(event));
        /** @type {unknown[]} What the charts were drawn from. */
        this.inputs = [];
        /** @type {Map<number, HTMLCanvasElement>} By track. */
        this.charts = new Map();
        byId("timeline").hidden = session.profile.measure.weightPerCount > 0;
        this.element.style.height =
            `${Math.min(this.tracks.length, MOST_TRACKS_AT_FIRST) * this.trackHeight}px`;

        bindKeys(this.element, {
            "Enter": () => this.chooseThreads(this.list.selected, false),
            " ": () => this.chooseThreads(this.list.selected, true),
        });
        this.element.addEventListener("click", (event) => {
            const index = this.list.indexAt(event);
            if (index >= 0 && /** @type {Element} */ (event.target).closest(".label")) {
                this.list.select(index);
                this.chooseThreads(index, event.ctrlKey || event.metaKey || event.shiftKey);
            }
        });
        this.element.addEventListener("pointermove", (event) =>
            showTooltip(event, event.buttons ? [] : this.describe(this.markerAt(event))));
        this.element.addEventListener("pointerleave", (event) => showTooltip(event));
    }

    /**
     * @param {number} index
     * @param {boolean} keepsOthers
     */
    chooseThreads(index, keepsOthers) {
        const { threads: [thread, another] = [] } = this.tracks[index] ?? {};
        const chosen = this.session.choices.threads, others = chosen.filter((each) => each !== thread);
        let threads = chosen.length === 1 && !others.length ? [] : [thread];
        if (thread === undefined || another !== undefined)
            threads = [];
        else if (keepsOthers)
            threads = chosen.includes(thread) ? others : [...chosen, thread];
        this.session.choose({ threads });
    }

    /** @param {MouseEvent} event */
    markerAt(event) {
        const { left: origin, width } = byId("overlay").getBoundingClientRect();
        const { top } = this.list.content.getBoundingClientRect(), x = event.clientX - origin;
        const markers = this.tracks[Math.floor((event.clientY - top) / this.trackHeight)]?.markers ?? [];
        let found = -1;
        eachMarker({ width, window: this.chooser.window }, this.session, markers, (marker, left, right) => {
            const slack = right - left < 6 ? 3 : 0;
            if (x >= left - slack && x <= right + slack)
                found = marker;
        });
        return found;
    }

    /** @param {number} marker */
    describe(marker) {
        const { texts, name, detail, start, length } = this.session.profile.markers;
        return marker < 0 ? [] : [
            make("b", "", texts[name[marker]]),
            makeFacts([["Start", formatDuration(start[marker])], ["Length", formatDuration(length[marker])]]),
            make("p", "faint", texts[detail[marker]]),
        ];
    }

    /** @param {MouseEvent} event */
    click(event) {
        const marker = this.markerAt(event);
        if (marker >= 0)
            chooseMarker(this.session, marker);
        else
            this.session.choose({ range: null });
    }

    /**
     * @param {HTMLCanvasElement} canvas
     * @param {number} height
     */
    chartOn(canvas, height) {
        const { width, window } = this.chooser;
        return { context: freshContext(canvas, width, height), width, height, window };
    }

    /** @param {number} index */
    makeChart(index) {
        const { threads, markers } = this.tracks[index], canvas = make("canvas", "");
        if (markers)
            drawMarkers(this.chartOn(canvas, this.trackHeight - 1), this.session, markers);
        else
            drawActivity(this.chartOn(canvas, this.trackHeight - 1), this.session, threads);
        if (this.charts.size > 200)
            this.charts.clear();
        this.charts.set(index, canvas);
        return canvas;
    }

    /** @param {number} index */
    makeTrack(index) {
        const { session } = this, { label, detail, threads, markers } = this.tracks[index];
        const chosen = session.choices.threads;
        const weight = threads.reduce((sum, thread) => sum + session.query.threadWeights[thread], 0);
        const row = make("div", "track",
            make("div", "label", make("b", "", label), make("span", "faint", detail),
                make("span", "amount", markers ? "" : session.weightText(weight))),
            this.charts.get(index) ?? this.makeChart(index));
        const isChosen = threads.length === 1 && chosen.includes(threads[0]);
        row.classList.toggle("left-out", chosen.length > 0 && !isChosen);
        return Object.assign(row, { role: "option", ariaSelected: String(isChosen) });
    }

    draw() {
        const { session, chooser } = this, { choices, palette, matches } = session;
        chooser.draw();
        const inputs = [choices.wall, choices.focused, choices.ignored, matches, palette,
            chooser.window, chooser.width, devicePixelRatio];
        if (inputs.some((input, i) => input !== this.inputs[i])) {
            this.inputs = inputs;
            this.charts.clear();
            drawRuler(this.chartOn(/** @type {HTMLCanvasElement} */ (byId("ruler")), RULER_HEIGHT), palette);
        }
        this.list.reset(this.tracks.length);
    }
}
