// Zoom and search for the SVG that report/page/flame.c writes, which is whole without them.
import { fitName } from "./format.js";
import { linkPaths } from "./paths.js";
import { describeShares, searchTexts } from "./search.js";
import { unpack } from "./unpack.js";

/**
 * All stacks, with those that have no box. `totals` has a column for each run, by path.
 * @typedef {{names: string[], paths: import("./paths.js").Paths, totals: number[][]}} Stacks
 */

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 12, TEXT_INSET = 4, LETTER_WIDTH = 6.7, LINE_HEIGHT = 14, BOX_HEIGHT = 18, BUTTON_WIDTH = 170;

const picture = /** @type {SVGSVGElement} */ (document.querySelector("svg"));
const boxes = [...document.querySelectorAll("#boxes > g")].map((group) => {
    const rect = /** @type {SVGRectElement} */ (group.querySelector("rect"));
    const title = group.querySelector("title")?.textContent ?? "";
    const [x, y, width] = ["x", "y", "width"].map((key) => Number(rect.getAttribute(key)));
    const name = title.slice(0, title.lastIndexOf(" ("));
    return { group, rect, name, x, y, width, fill: rect.getAttribute("fill") ?? "" };
});
const headings = [...document.querySelectorAll(`#heading text[x="${MARGIN}"]`)]
    .map((element) => ({ element, text: element.textContent }));
const height = Number(picture.getAttribute("height"));
let zoomed = boxes[0];
/** @type {Promise<Stacks> | undefined} */
let stacks;

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function set(element, attributes) {
    for (const [key, value] of Object.entries(attributes))
        element.setAttribute(key, String(value));
}

/**
 * @param {Element} parent
 * @param {string} text
 */
function addText(parent, text) {
    return parent.appendChild(Object.assign(document.createElementNS(SVG, "text"), { textContent: text }));
}

const searchButton = addText(picture, "Search (/)");

/**
 * @param {string} name
 * @param {number} room
 */
function wrap(name, room) {
    return name.match(new RegExp(`.{1,${Math.max(room, 1)}}`, "gu")) ?? [];
}

/** Fills the window's width with the zoomed box, which is as high as its whole name needs. */
function draw() {
    const graphWidth = Math.max(picture.getBoundingClientRect().width - 2 * MARGIN, 1);
    const scale = graphWidth / zoomed.width;
    /** @param {number} width */
    const roomIn = (width) => Math.floor((width - TEXT_INSET) / LETTER_WIDTH);
    const wholeName = wrap(zoomed.name, roomIn(graphWidth)), extra = (wholeName.length - 1) * LINE_HEIGHT;
    for (const box of boxes) {
        const { group, rect, name, x, width } = box, y = box.y + (box.y > zoomed.y ? extra : 0);
        const left = Math.max((x - zoomed.x) * scale, 0);
        const right = Math.min((x + width - zoomed.x) * scale, graphWidth);
        // Positions are rounded, so a neighbour of the zoomed box may reach a little into it.
        const isShown = right - left > 0.002 * scale;
        set(group, { display: isShown ? "inline" : "none", opacity: y < zoomed.y ? 0.55 : 1 });
        if (!isShown)
            continue;
        set(rect, { x: MARGIN + left, y, width: right - left, height: BOX_HEIGHT - 1 + (box === zoomed ? extra : 0) });
        group.querySelectorAll("text").forEach((text) => text.remove());
        const lines = box === zoomed ? wholeName : [fitName(name, roomIn(right - left))];
        lines.filter(Boolean).forEach((line, i) =>
            set(addText(group, line), { x: MARGIN + left + TEXT_INSET, y: y + 12 + i * LINE_HEIGHT }));
    }
    // The title is in larger letters, and has the button beside it.
    headings.forEach(({ element, text }, i) => {
        element.textContent = fitName(text, roomIn(i ? graphWidth : (graphWidth - BUTTON_WIDTH) * 11 / 14));
    });
    set(picture, { height: height + extra });
    set(searchButton, { x: MARGIN + graphWidth });
}

/** @returns {Promise<Stacks>} */
async function readStacks() {
    const read = await unpack(document.getElementById("stacks")?.textContent ?? "");
    linkPaths(read.paths);
    return read;
}

/** @param {string} wanted */
async function search(wanted) {
    const { names, paths, totals } = await (stacks ??= readStacks());
    const { found } = searchTexts(wanted, names), matches = new Set(names.filter((_, name) => found[name]));
    for (const box of boxes)
        set(box.rect, { fill: !wanted ? box.fill : box !== boxes[0] && matches.has(box.name) ? "#c5a1ff" : "#e9ebef" });
    searchButton.textContent =
        wanted ? `${describeShares(paths, totals, found) || "0.0%"} match` : "Search (/)";
}

function ask() {
    search(prompt("Search by text or regular expression") ?? "");
}

picture.removeAttribute("viewBox");
set(picture, { width: "100%" });
set(searchButton, { "id": "search", "y": 24, "text-anchor": "end", "fill": "#2563d9", "cursor": "pointer" });
searchButton.onclick = ask;
document.getElementById("boxes")?.setAttribute("cursor", "pointer");
picture.addEventListener("click", ({ target }) => {
    zoomed = boxes.find(({ group }) => group.contains(/** @type {Node} */ (target))) ?? zoomed;
    draw();
});
window.onkeydown = (event) => {
    if (event.key === "/") {
        event.preventDefault();
        ask();
    } else if (event.key === "Escape") {
        zoomed = boxes[0];
        search("");
        draw();
    }
};
window.onresize = draw;
draw();
