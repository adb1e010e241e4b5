// Someone with a shell and a browser. Any request, error or message of a page is a complaint.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { awaitDrawn } = require("./browser.js");

const PATIENCE_MS = 120000;
/** At least that of main.js. */
const ADDRESS_DELAY_MS = 150;

let filesWritten = 0;

/** What a row of the page and a row of a report have in common: shares, times, counts and a name. */
function essenceOf(row) {
    const figure = /^\s*(\.(?= )|<?[\d.]+%|[\d.]+ (ns|us|ms|s|min)\b|[\d,.]+(?= ))/;
    const figures = [];
    for (let match; (match = figure.exec(row)); row = row.slice(match[0].length))
        if (![".", "0.0%", "0 s"].includes(match[1]))
            figures.push(match[1]);
    return [...figures, row.replace(/^[\s|`~-]*(\+\d+ )?[\s|`-]*/, "").split(/ {2}/)[0].trim()].join(" ");
}

class Reader {
    static async create(browser, sps, options = {}) {
        const page = await browser.newPage({ viewport: { width: 1000, height: 700 }, reducedMotion: "reduce", ...options });
        page.setDefaultTimeout(PATIENCE_MS);
        const reader = Object.assign(new Reader(), { browser, page, program: sps, complaints: [] });
        page.on("console", (message) => reader.complaints.push(message.text()));
        page.on("pageerror", (error) => reader.complaints.push(error.stack));
        page.on("request", (request) => request.isNavigationRequest() || reader.complaints.push(request.url()));
        return reader;
    }

    /** Runs `test` with another reader, in a window of its own. Returns that one's complaints. */
    async aside(test, options) {
        const other = await Reader.create(this.browser, this.program, options);
        try {
            await test(other);
        } finally {
            await other.page.close();
        }
        return other.complaints;
    }

    sps(words) {
        const options = { encoding: "utf8", maxBuffer: 1 << 28 };
        return execFileSync(this.program, Array.isArray(words) ? words : words.split(" "), options);
    }

    /** Runs `sps WORDS -o FILE`, and goes there. */
    async visit(words, suffix) {
        const file = `${++filesWritten}.${suffix}`;
        this.sps(`${words} -o ${file}`);
        await this.goTo(file);
    }

    async goTo(file) {
        await this.page.goto(pathToFileURL(file).href);
    }

    async reload() {
        await this.page.reload();
        await awaitDrawn(this.page);
    }

    async open(words) {
        await this.visit(`export ${words}`, "html");
        await awaitDrawn(this.page);
    }

    /** Keys by Playwright's names, parted by spaces. */
    async press(keys) {
        for (const key of keys.split(" "))
            await this.page.keyboard.press(key);
    }

    async search(text) {
        await this.press("/");
        await this.page.keyboard.insertText(text);
    }

    text(selector) {
        return this.page.evaluate((each) => document.querySelector(each).innerText.replace(/\s+/g, " "), selector);
    }

    async expect(selector, pattern) {
        assert.match(await this.text(selector), pattern);
    }

    /** No tab that these keys open is wider than the window. */
    async expectToFit(keys) {
        for (const key of keys) {
            await this.press(key);
            assert.deepEqual(await this.page.evaluate(() =>
                [...document.querySelectorAll("html, nav, footer, #scope, #view > *, .table")]
                    .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.id || each.tagName)), []);
        }
    }

    /** The point at a share of an element's width, and `y` pixels below its top. */
    pointIn(selector, share, y) {
        return this.page.evaluate(([each, x, down]) => {
            const { left, top, width } = document.querySelector(each).getBoundingClientRect();
            return [left + x * width, top + down];
        }, [selector, share, y]);
    }

    async click(selector, share = 0.5, y = 10) {
        await this.page.mouse.click(...await this.pointIn(selector, share, y));
    }

    /** Firefox's driver would send two single clicks. */
    async doubleClick(selector) {
        const point = await this.pointIn(selector, 0.5, 10);
        for (const detail of [1, 2])
            await this.page.evaluate(([x, y, count]) => document.elementFromPoint(x, y)
                .dispatchEvent(new MouseEvent("click", { bubbles: true, detail: count })), [...point, detail]);
    }

    /** The tooltip of the box in a row of a graph. */
    async hover(graph, share, row) {
        await this.page.mouse.move(...await this.pointIn(`${graph} canvas`, share, 20 * row + 10));
        return this.text("#tooltip");
    }

    async drag(from, to) {
        const { mouse } = this.page;
        await mouse.move(...await this.pointIn("#overlay", from, 40));
        await mouse.down();
        await mouse.move(...await this.pointIn("#overlay", to, 40), { steps: 2 });
        await mouse.up();
    }

    /** The option that keeps the range which the address has. */
    async timeOption() {
        // Timers fire in order, however busy the machine: the page's own has then written the address.
        const hash = await this.page.evaluate((delay) =>
            new Promise((done) => setTimeout(() => done(location.hash), delay)), ADDRESS_DELAY_MS);
        return `--time ${new URLSearchParams(hash.slice(1)).get("time")}`;
    }

    /** All rows of a table, scrolled into sight bit by bit, as the texts of their cells. */
    rows(selector) {
        return this.page.evaluate((each) => {
            const table = document.querySelector(each), rows = [];
            for (let top = 0; top < table.scrollHeight; top += table.clientHeight) {
                table.scrollTop = top;
                table.dispatchEvent(new Event("scroll"));
                for (const row of table.querySelectorAll(".rows .row"))
                    rows[row.ariaRowIndex - 2] =
                        [...row.children].map((cell) => cell.matches(".name")
                            ? [...cell.querySelectorAll(".text")].map((part) => part.textContent).join("") : cell.textContent);
            }
            return rows;
        }, selector);
    }

    reportRows(words) {
        const lines = this.sps(`report --min 0 ${words}`).trimEnd().split("\n");
        return lines.slice(lines.findIndex((line) => /^ +(Self|Total) /.test(line)) + 1)
            .filter((line) => /^[ \d]/.test(line)).map(essenceOf);
    }

    /** The list of functions has the report's rows, figure for figure. */
    async expectFunctions(words) {
        await this.press("3");
        // A trace's report has no room for the total as a share.
        const rows = (await this.rows("#functions"))
            .map((cells) => essenceOf(cells.filter((_, i) => i !== 2 || cells.length === 6).join("  ")));
        assert.deepEqual(rows.sort(), this.reportRows(words).sort());
    }

    /** Likewise, with all of the tree open. A report has no self time in its tree. */
    async expectTree(words) {
        await this.press("2 Home");
        for (let last; last !== await this.text("#tree .selected");) {
            await this.press("*");
            last = await this.text("#tree .selected");
            await this.page.evaluate(() => [...document.querySelectorAll("#tree .selected ~ [aria-level='1']")][0]?.click());
        }
        const rows = (await this.rows("#tree")).map((cells) => essenceOf(cells.filter((_, i) => i !== 3).join("  ")));
        assert.deepEqual(rows.sort(), this.reportRows(words).sort());
    }
}

module.exports = { Reader };
