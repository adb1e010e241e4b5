// Zoom and search for the SVG that report/page/flame.c writes, which is whole without them.

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 12, TEXT_INSET = 4, LETTER_WIDTH = 6.7;

const picture = /** @type {SVGSVGElement} */ (document.querySelector("svg"));
const boxes = [...document.querySelectorAll("#boxes > g")].map((group) => {
    const rect = /** @type {SVGRectElement} */ (group.querySelector("rect"));
    const title = group.querySelector("title")?.textContent ?? "";
    const [x, y, width] = ["x", "y", "width"].map((key) => Number(rect.getAttribute(key)));
    const name = title.slice(0, title.lastIndexOf(" ("));
    return { group, rect, name, x, y, width, fill: rect.getAttribute("fill") ?? "" };
});
let zoomed = boxes[0];

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function set(element, attributes) {
    for (const [key, value] of Object.entries(attributes))
        element.setAttribute(key, String(value));
}

/** @param {Element} parent */
function addText(parent) {
    return parent.appendChild(document.createElementNS(SVG, "text"));
}

/**
 * @param {string} name
 * @param {number} room In letters. The end of a qualified name says the most.
 */
function fit(name, room) {
    const head = Math.floor((room - 2) / 3);
    if (name.length <= room || room <= 4)
        return room < 3 ? "" : name.slice(0, room);
    return `${name.slice(0, head)}..${name.slice(head + 2 - room)}`;
}

const searchButton = addText(picture);

/** Fills the window's width with the zoomed box. */
function draw() {
    const graphWidth = Math.max(picture.getBoundingClientRect().width - 2 * MARGIN, 1);
    const scale = graphWidth / zoomed.width;
    for (const { group, rect, name, x, y, width } of boxes) {
        const left = Math.max((x - zoomed.x) * scale, 0);
        const right = Math.min((x + width - zoomed.x) * scale, graphWidth);
        // Positions are rounded, so a neighbour of the zoomed box may reach a little into it.
        const isShown = right - left > 0.002 * scale;
        set(group, { display: isShown ? "inline" : "none", opacity: y < zoomed.y ? 0.55 : 1 });
        if (!isShown)
            continue;
        set(rect, { x: MARGIN + left, width: right - left });
        const label = fit(name, Math.floor((right - left - TEXT_INSET) / LETTER_WIDTH));
        const text = group.querySelector("text") ?? (label ? addText(group) : null);
        if (text) {
            text.textContent = label;
            set(text, { x: MARGIN + left + TEXT_INSET, y: y + 12 });
        }
    }
    set(searchButton, { x: MARGIN + graphWidth });
}

/** @param {string} wanted Text, or a regular expression. */
function search(wanted) {
    let regex = /$^/;
    try {
        regex = new RegExp(wanted, "i");
    } catch {
        // It is plain text, then.
    }
    const found = new Set(boxes.slice(1).filter(({ name }) =>
        wanted && (name.toLowerCase().includes(wanted.toLowerCase()) || regex.test(name))));
    for (const box of boxes)
        set(box.rect, { fill: found.has(box) ? "#c5a1ff" : wanted ? "#e9ebef" : box.fill });
    let covered = 0, end = 0;
    for (const { x, width } of [...found].sort((a, b) => a.x - b.x)) {
        covered += Math.max(x + width - Math.max(x, end), 0);
        end = Math.max(end, x + width);
    }
    searchButton.textContent =
        wanted ? `${(100 * covered / boxes[0].width).toFixed(1)}% match` : "Search (/)";
}

function ask() {
    search(prompt("Search by text or regular expression") ?? "");
}

picture.removeAttribute("viewBox");
set(picture, { width: "100%" });
set(searchButton, { "id": "search", "y": 24, "text-anchor": "end", "fill": "#2563d9", "cursor": "pointer" });
searchButton.textContent = "Search (/)";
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
