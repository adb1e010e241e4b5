// A list of any length, with one row selected. Only the rows in sight are in the document.
import { bindKeys, clamp, make } from "./dom.js";

export class RowList {
    /**
     * @param {HTMLElement} element It scrolls, and takes the focus.
     * @param {number} rowHeight
     * @param {(index: number) => HTMLElement} makeRow
     * @param {(index: number) => void} onSelect
     */
    constructor(element, rowHeight, makeRow, onSelect = () => {}) {
        this.element = element;
        this.rowHeight = rowHeight;
        this.makeRow = makeRow;
        this.onSelect = onSelect;
        this.count = 0;
        this.selected = 0;
        /** @type {Map<number, HTMLElement>} */
        this.shown = new Map();
        this.content = make("div", "rows");
        element.append(this.content);
        element.tabIndex = 0;
        element.addEventListener("scroll", () => this.fill());
        new ResizeObserver(() => this.fill()).observe(element);

        const page = () => Math.max(Math.floor(element.clientHeight / rowHeight) - 2, 1);
        const up = () => this.select(this.selected - 1);
        const down = () => this.select(this.selected + 1);
        bindKeys(element, {
            ArrowUp: up,
            k: up,
            ArrowDown: down,
            j: down,
            PageUp: () => this.select(this.selected - page()),
            PageDown: () => this.select(this.selected + page()),
            Home: () => this.select(0),
            End: () => this.select(this.count - 1),
        });
    }

    /**
     * Makes the rows anew.
     * @param {number} count
     */
    reset(count, selected = this.selected) {
        this.count = count;
        this.selected = clamp(selected, 0, count - 1);
        this.content.style.height = `${count * this.rowHeight}px`;
        this.content.replaceChildren();
        this.shown.clear();
        this.fill();
    }

    fill() {
        const { element, rowHeight, shown } = this;
        const first = Math.max(Math.floor(element.scrollTop / rowHeight) - 2, 0);
        const end = Math.min(first + Math.ceil(element.clientHeight / rowHeight) + 5, this.count);
        const rows = [];
        for (let index = first; index < end; index++) {
            const row = shown.get(index) ?? this.makeRow(index);
            row.id = `${element.id}-${index}`;
            row.style.top = `${index * rowHeight}px`;
            row.style.height = `${rowHeight}px`;
            row.classList.toggle("selected", index === this.selected);
            rows.push(row);
        }
        // A row that is put back between two clicks would miss the double click.
        if (rows.length !== shown.size || !shown.has(first) || !shown.has(end - 1))
            this.content.replaceChildren(...rows);
        this.shown = new Map(rows.map((row, i) => [first + i, row]));
        element.setAttribute("aria-activedescendant", this.shown.get(this.selected)?.id ?? "");
    }

    /** @param {number} index */
    select(index) {
        if (!this.count)
            return;
        const { element, rowHeight } = this;
        this.selected = clamp(index, 0, this.count - 1);
        // First, since the bar that shows the selection may take some of the list's height.
        this.onSelect(this.selected);
        const top = this.selected * rowHeight;
        const lowest = this.content.offsetTop + top + rowHeight - element.clientHeight;
        const isFar = top < element.scrollTop - rowHeight || lowest > element.scrollTop + rowHeight;
        element.scrollTop = isFar ? (top + lowest) / 2 : clamp(element.scrollTop, lowest, top);
        this.fill();
    }

    /**
     * The row under the pointer, or -1.
     * @param {MouseEvent} event
     */
    indexAt(event) {
        const target = /** @type {Node} */ (event.target);
        return [...this.shown].find(([, row]) => row.contains(target))?.[0] ?? -1;
    }
}
