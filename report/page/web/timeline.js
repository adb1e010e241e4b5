// The timeline: a row a thread, with its markers under it. It chooses threads and a range of time.
import { bindKeys, byId, freshContext, make, makeFacts, makeTail, oncePerClick, showTooltip } from "./dom.js";
import { formatDuration, formatSize } from "./format.js";
import { RangeChooser } from "./range_chooser.js";
import { RowList } from "./row_list.js";
import { listTracks } from "./track_list.js";
import { drawActivity, drawLife, drawMarkers, drawResident, drawRuler, drawSolos, eachMarker } from "./tracks.js";

/** @import {Session} from "./session.js" */

const RULER_HEIGHT = 22;
const MOST_TRACKS_AT_FIRST = 6.5;

export class Timeline {
    /** @param {Session} session */
    constructor(session) {
        this.session = session;
        this.tracks = listTracks(session.profile);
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
        this.element.addEventListener("click", oncePerClick((event) => {
            const index = this.list.indexAt(event);
            if (index >= 0 && /** @type {Element} */ (event.target).closest(".label")) {
                this.list.select(index);
                this.chooseThreads(index, event.ctrlKey || event.metaKey || event.shiftKey);
            }
        }));
        this.element.addEventListener("pointermove", (event) =>
            showTooltip(event, event.buttons ? [] : this.describe(event)));
        this.element.addEventListener("pointerleave", (event) => showTooltip(event));
    }

    /**
     * @param {number} index
     * @param {boolean} keepsOthers
     */
    chooseThreads(index, keepsOthers) {
        const track = this.tracks[index], own = !track || (track.isSum && !track.life) ? [] : track.threads;
        const chosen = this.session.choices.threads, others = chosen.filter((each) => !own.includes(each));
        const wasChosen = chosen.length - others.length === own.length;
        let threads = wasChosen && !others.length ? [] : own;
        if (keepsOthers && own.length)
            threads = wasChosen ? others : [...others, ...own];
        this.session.choose({ threads });
    }

    /**
     * The track under the pointer, if any, and how far along its chart that is.
     * @param {MouseEvent} event
     */
    placeOf(event) {
        const { left, width } = byId("overlay").getBoundingClientRect();
        const { top } = this.list.content.getBoundingClientRect();
        return { track: this.tracks[Math.floor((event.clientY - top) / this.trackHeight)], x: event.clientX - left, width };
    }

    /** @param {MouseEvent} event */
    soloAt(event) {
        const { track, x, width } = this.placeOf(event), { from, to } = this.chooser.window;
        const time = from + x / width * (to - from);
        return track?.solos?.find((solo) => x >= 0 && time >= solo.from && time < solo.to);
    }

    /** @param {MouseEvent} event */
    markerAt(event) {
        const { track, x, width } = this.placeOf(event), markers = track?.markers ?? [];
        let found = -1;
        eachMarker({ width, window: this.chooser.window }, this.session, markers, (marker, left, right) => {
            const slack = right - left < 6 ? 3 : 0;
            if (x >= left - slack && x <= right + slack)
                found = marker;
        });
        return found;
    }

    /** @param {MouseEvent} event */
    describe(event) {
        const { track, x, width } = this.placeOf(event), { from, to } = this.chooser.window;
        if (track?.resident && x >= 0) {
            const count = track.resident.time.filter((time) => time <= from + x / width * (to - from)).length;
            return [make("b", "", `${formatSize(track.resident.bytes[count - 1] ?? 0)} resident`)];
        }
        const solo = this.soloAt(event), marker = this.markerAt(event);
        if (solo)
            return [make("b", "", solo.brief),
                makeFacts([["Alone from", formatDuration(solo.from)], ["For", formatDuration(solo.to - solo.from)]])];
        const { texts, name, detail, start, length } = this.session.profile.markers;
        return marker < 0 ? [] : [
            make("b", "", texts[name[marker]]),
            makeFacts([["Start", formatDuration(start[marker])], ["Length", formatDuration(length[marker])]]),
            make("p", "faint", texts[detail[marker]]),
        ];
    }

    /** @param {MouseEvent} event */
    click(event) {
        const { session } = this, marker = this.markerAt(event), solo = this.soloAt(event);
        if (marker >= 0)
            session.chooseMarker(marker);
        else if (solo)
            session.choose({ range: { from: solo.from, to: solo.to } });
        else
            session.choose(session.choices.marker === null ? { range: null } : { range: null, threads: [] });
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
        const { threads, markers, solos, resident, isSum, life } = this.tracks[index], canvas = make("canvas", "");
        const chart = this.chartOn(canvas, this.trackHeight - 1);
        if (life)
            drawLife(chart, this.session.palette, life);
        if (markers)
            drawMarkers(chart, this.session, markers);
        else if (solos)
            drawSolos(chart, this.session.palette, solos);
        else if (resident)
            drawResident(chart, this.session.palette, resident);
        else
            drawActivity(chart, this.session, threads, !!isSum);
        if (this.charts.size > 200)
            this.charts.clear();
        this.charts.set(index, canvas);
        return canvas;
    }

    /** @param {number} index */
    makeTrack(index) {
        const { session } = this, { label, detail, title = "", threads, markers, solos, resident, isSum, life } =
            this.tracks[index];
        const chosen = new Set(session.choices.threads);
        const weight = threads.reduce((sum, thread) => sum + session.query.threadWeights[thread], 0);
        const name = detail && label ? makeTail("b", label) : make("b", "", label);
        const row = make("div", "track",
            Object.assign(make("div", "label", name,
                make("span", "faint", detail),
                make("span", "amount", markers || solos || resident ? "" : session.weightText(weight))), { title }),
            this.charts.get(index) ?? this.makeChart(index));
        const isChosen = threads[isSum ? "every" : "some"]((thread) => chosen.has(thread));
        row.classList.toggle("process", !!life);
        row.classList.toggle("of-process", session.profile.processes.length > 1 && !life && !isSum && !solos && !resident);
        row.classList.toggle("left-out", chosen.size > 0 && !isChosen);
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
