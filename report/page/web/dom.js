// Small helpers for the document. Text enters it only as text nodes, never as markup.
import { fitName } from "./format.js";

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
    const element = document.createElement(tag);
    if (className)
        element.className = className;
    element.append(...children);
    return element;
}

/**
 * A line that loses its start if there is no room, since names mostly differ at their end.
 * @param {"span" | "b" | "mark"} tag
 * @param {string} text
 */
export function makeTail(tag, text) {
    return make(tag, "text tail", Object.assign(make("bdi", "", text), { dir: "ltr" }));
}

/**
 * A click handler that takes a double click for one. By its second half, something else is selected
 * or under the pointer.
 * @param {(event: MouseEvent) => void} action
 * @returns {(event: MouseEvent) => void}
 */
export function oncePerClick(action) {
    return (event) => {
        if (event.detail <= 1)
            action(event);
    };
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
export function makeButton(className, action, ...children) {
    const button = make("button", className, ...children);
    button.onclick = oncePerClick(action);
    return button;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
    return Math.max(least, Math.min(value, most));
}

/**
 * Sizes and clears a canvas, for drawing in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";
    return context;
}

/**
 * Draws as much of `text` as fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function drawFitted(context, text, x, y, room) {
    if (room < 22)
        return;
    let fitted = text;
    for (let width; (width = context.measureText(fitted).width) > room;)
        fitted = fitName(text, Math.floor([...fitted].length * room / width));
    context.fillText(fitted, x, y);
}

/**
 * What a key does; false if it did nothing, so that the next table may have it.
 * @typedef {Record<string, (event: KeyboardEvent) => boolean | void>} Keys
 */

/**
 * @param {HTMLElement} element
 * @param {Keys} keys
 */
export function bindKeys(element, keys) {
    element.addEventListener("keydown", (event) => {
        const isTyping = event.target instanceof HTMLInputElement && event.target !== element;
        if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || isTyping)
            return;
        if (Object.hasOwn(keys, event.key) && keys[event.key](event) !== false)
            event.preventDefault();
    });
}

/**
 * Shows the tooltip by the pointer, or hides it if there is no content.
 * @param {MouseEvent} event
 * @param {Node[]} content
 */
export function showTooltip(event, content = []) {
    const tooltip = byId("tooltip");
    tooltip.replaceChildren(...content);
    tooltip.hidden = !content.length;
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const below = event.clientY + 18;
    const x = clamp(event.clientX + 12, 4, innerWidth - width - 8);
    const y = below + height < innerHeight ? below : Math.max(event.clientY - height - 10, 4);
    tooltip.style.translate = `${x}px ${y}px`;
}

/** @param {string[][]} pairs Of a label and its value. */
export function makeFacts(pairs) {
    return make("dl", "facts",
        ...pairs.flatMap(([label, value]) => [make("dt", "", label), make("dd", "", value)]));
}
