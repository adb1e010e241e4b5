// The time axis of the timeline: which part is in sight, and choosing a range by pointer or keys.
import { bindKeys, byId, clamp } from "./dom.js";

/** @import {Session} from "./session.js" */

const CURSOR_STEPS = 50;
/** In pixels: how near an edge has to be grabbed, and how far a click may slip. */
const GRIP = 4;

export class RangeChooser {
    /**
     * @param {Session} session
     * @param {() => void} onZoom
     * @param {(event: MouseEvent) => void} onClick
     */
    constructor(session, onZoom, onClick) {
        this.session = session;
        this.onZoom = onZoom;
        this.overlay = byId("overlay");
        this.window = session.profile.range;
        this.width = 0;
        this.cursor = this.window.from;

        const tracks = byId("tracks");
        /** @type {(steps: number) => (event: KeyboardEvent) => void} */
        const move = (steps) => (event) => this.moveCursor(steps, event.shiftKey);
        const range = () => session.choices.range ?? session.profile.range;
        bindKeys(tracks, {
            "ArrowLeft": move(-1),
            "ArrowRight": move(1),
            "[": () => session.chooseRange(this.cursor, range().to),
            "]": () => session.chooseRange(range().from, this.cursor),
            "+": () => this.zoomIn(),
            "=": () => this.zoomIn(),
            "-": () => this.zoomOut(),
        });
        byId("zoom-in").onclick = () => this.zoomIn();
        byId("zoom-out").onclick = () => this.zoomOut();
        for (const element of [tracks, byId("ruler")]) {
            element.addEventListener("pointerdown", (event) => this.grab(event, element, onClick));
            element.addEventListener("pointermove", (event) => {
                element.classList.toggle("on-edge", this.oppositeEdge(event) !== undefined);
            });
        }
    }

    /** @param {MouseEvent} event */
    timeAt(event) {
        const { from, to } = this.window, { left } = this.overlay.getBoundingClientRect();
        return from + clamp((event.clientX - left) / this.width, 0, 1) * (to - from);
    }

    /**
     * If the pointer is on one end of the range, the other end.
     * @param {MouseEvent} event
     */
    oppositeEdge(event) {
        const { range } = this.session.choices, time = this.timeAt(event);
        const reach = GRIP / this.width * (this.window.to - this.window.from);
        if (range && Math.abs(time - range.to) < reach)
            return range.from;
        return range && Math.abs(time - range.from) < reach ? range.to : undefined;
    }

    /**
     * @param {PointerEvent} down
     * @param {HTMLElement} element
     * @param {(event: MouseEvent) => void} onClick
     */
    grab(down, element, onClick) {
        if (down.button || !(down.target instanceof HTMLCanvasElement))
            return;
        const anchor = this.oppositeEdge(down) ?? this.timeAt(down);
        let hasMoved = false;
        element.setPointerCapture(down.pointerId);
        element.onpointermove = (event) => {
            hasMoved ||= Math.abs(event.clientX - down.clientX) >= GRIP;
            this.cursor = this.timeAt(event);
            if (hasMoved)
                this.chooseBetween(anchor, this.cursor);
        };
        element.onpointerup = element.onpointercancel = (event) => {
            element.onpointermove = element.onpointerup = element.onpointercancel = null;
            if (!hasMoved && event.type === "pointerup")
                onClick(event);
        };
    }

    /**
     * @param {number} one
     * @param {number} other
     */
    chooseBetween(one, other) {
        this.session.chooseRange(Math.min(one, other), Math.max(one, other));
    }

    /**
     * @param {number} steps
     * @param {boolean} extendsRange
     */
    moveCursor(steps, extendsRange) {
        const { range } = this.session.choices, whole = this.session.profile.range;
        const length = this.window.to - this.window.from, step = length / CURSOR_STEPS;
        /** @param {number} time */
        const isAtCursor = (time) => Math.abs(time - this.cursor) < step / 2;
        let anchor = this.cursor;
        if (range && (isAtCursor(range.from) || isAtCursor(range.to)))
            anchor = isAtCursor(range.to) ? range.from : range.to;
        this.cursor = clamp(this.cursor + steps * step, whole.from, whole.to);
        if (extendsRange)
            this.chooseBetween(anchor, isAtCursor(anchor) ? anchor : this.cursor);
        this.show(clamp(this.window.from, this.cursor - length, this.cursor), length);
    }

    /**
     * @param {number} from
     * @param {number} length
     */
    show(from, length) {
        const whole = this.session.profile.range;
        length = Math.min(Math.max(length, 100), whole.to - whole.from);
        from = clamp(from, whole.from, whole.to - length);
        if (from !== this.window.from || from + length !== this.window.to)
            this.window = { from, to: from + length };
        this.cursor = clamp(this.cursor, from, from + length);
        this.onZoom();
    }

    /** To the chosen range, and from there on around the cursor. */
    zoomIn() {
        const { range } = this.session.choices, length = this.window.to - this.window.from;
        const wanted = range ? 1.2 * (range.to - range.from) : length;
        if (range && wanted < 0.99 * length)
            this.show((range.from + range.to - wanted) / 2, wanted);
        else
            this.show(this.cursor - length / 4, length / 2);
    }

    zoomOut() {
        const length = this.window.to - this.window.from;
        this.show(this.window.from - 1.5 * length, 4 * length);
    }

    draw() {
        const { overlay, session, window: { from, to } } = this, { range } = session.choices;
        const tracks = byId("tracks"), whole = session.profile.range;
        overlay.style.marginRight = `${tracks.offsetWidth - tracks.clientWidth}px`;
        this.width = Math.max(overlay.clientWidth, 1);
        overlay.classList.toggle("has-range", !!range);
        for (const [name, time] of Object.entries({ ...range, cursor: this.cursor }))
            overlay.style.setProperty(`--${name}`, `${100 * clamp((time - from) / (to - from), 0, 1)}%`);
        byId("zoom-out").ariaDisabled = String(to - from >= whole.to - whole.from);
    }
}
