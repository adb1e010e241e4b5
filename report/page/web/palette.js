// Colours for canvases. report/page/tones.c has given each name a hue; the theme does the rest.
import { make } from "./dom.js";

/** @import {Profile} from "./profile.js" */

/** @typedef {{hue: number, saturation: number, emphasis: number, idle: boolean}} Ink */

/** Of hue and of emphasis: the functions of one tone differ a little, and so can be told apart. */
const VARIATIONS = [[0, 0], [-11, 2], [9, 3], [-5, -2], [14, -1]];
/** Traced calls are mostly of one module, so there the hue goes by function. */
const TRACE_HUES = [30, 206, 140, 330, 48, 178, 8, 226, 96, 286];

export class Palette {
    /** @param {Profile} profile */
    constructor({ tones, names, calls }) {
        const style = getComputedStyle(document.documentElement);
        /** @param {string} name */
        const variable = (name) => style.getPropertyValue(`--${name}`).trim();
        this.isDark = style.colorScheme === "dark";
        this.text = variable("text");
        this.faint = variable("faint");
        this.panel = variable("panel");
        this.line = variable("line");
        this.dimmed = variable("dimmed");
        this.match = variable("match");
        this.onMatch = variable("on-match");
        this.font = variable("font");

        /** @type {Ink[]} */
        this.inks = calls.count ? TRACE_HUES.map((hue) => ({ hue, saturation: 70, emphasis: 0, idle: false }))
            : tones.flatMap((tone, i) => VARIATIONS.map(([turn, emphasis]) =>
                ({ ...tone, hue: tone.hue + (i ? turn / 2 : turn), emphasis: tone.idle ? 0 : emphasis })));
        /** By name. */
        this.inkOf = names.tone.map((tone, name) =>
            calls.count ? name % TRACE_HUES.length : tone * VARIATIONS.length + name % VARIATIONS.length);
        /** By ink: for a box with text on it, and for a small area. */
        this.boxes = this.inks.map(({ hue, saturation, emphasis }) => this.shade(hue, saturation, emphasis));
        this.solids = this.inks.map(({ hue, saturation, emphasis, idle }) =>
            this.shade(hue, saturation * 0.92, idle ? -3 : 15 + emphasis));
    }

    /**
     * @param {number} hue
     * @param {number} saturation
     * @param {number} emphasis How much further from the background than a box is.
     */
    shade(hue, saturation, emphasis) {
        return this.isDark ? `hsl(${hue} ${saturation * 0.58}% ${31 + emphasis * 1.3}%)`
            : `hsl(${hue} ${saturation}% ${80 - emphasis}%)`;
    }

    /**
     * The further it moved, the stronger. What is unsure is nearly grey.
     * @param {Omit<import("./comparison.js").Change, "margin">} change
     */
    changeShade({ old, new: now, verdict }) {
        const hue = now > old ? 6 : 212, moved = Math.abs(now - old) / Math.max(old, now, 1);
        return verdict === "unsure" ? this.shade(hue, 30 * moved, -10) : this.shade(hue, 88, 18 * moved - 7);
    }

    /** @param {string} colour */
    makeSwatch(colour) {
        const swatch = make("i", "swatch");
        swatch.style.background = colour;
        return swatch;
    }

    /** @param {number} name */
    nameSwatch(name) {
        return this.makeSwatch(this.solids[this.inkOf[name]]);
    }

    /** @param {number} tone */
    toneSwatch(tone) {
        return this.makeSwatch(this.solids[tone * VARIATIONS.length]);
    }
}
