// Colours for canvases. report/page/tones.c has given each name a hue; the theme does the rest.
import { make } from "./dom.js";

/** @import {Profile} from "./profile.js" */

export class Palette {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        const style = getComputedStyle(document.documentElement);
        /** @param {string} name */
        const variable = (name) => style.getPropertyValue(`--${name}`).trim();
        this.isDark = style.colorScheme === "dark";
        this.text = variable("text");
        this.faint = variable("faint");
        this.panel = variable("panel");
        this.line = variable("line");
        this.dimmed = variable("dimmed");
        this.accent = variable("accent");
        this.match = variable("match");
        this.onMatch = variable("on-match");
        this.font = variable("font");
    }

    /**
     * @param {number} hue
     * @param {number} saturation
     * @param {number} emphasis How much further from the background than a box is.
     */
    shade(hue, saturation, emphasis) {
        return this.isDark ? `hsl(${hue} ${saturation * 0.55}% ${31 + emphasis * 1.4}%)`
            : `hsl(${hue} ${saturation}% ${80 - emphasis}%)`;
    }

    /**
     * For a box with text on it. Neighbours of one tone differ a little.
     * @param {number} name
     */
    box(name) {
        const { hue, saturation } = this.profile.tones[this.profile.names.tone[name]];
        const scatter = Math.imul(name, 0x9e3779b1) >>> 0;
        return this.shade(hue + (scatter >>> 28) - 8, saturation, (scatter >>> 12) % 7 - 2);
    }

    /** @param {number} tone */
    solid(tone) {
        const { hue, saturation, idle } = this.profile.tones[tone];
        return this.shade(hue, saturation * 0.92, idle ? -4 : 16);
    }

    /** @param {number} tone */
    swatch(tone) {
        const swatch = make("i", "swatch");
        swatch.style.background = this.solid(tone);
        return swatch;
    }
}
