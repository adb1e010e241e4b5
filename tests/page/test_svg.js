// The flame graphs in SVG, as a browser reads them.
const assert = require("node:assert/strict");

/** The boxes in sight, as their titles and their shares of the root's width. */
function listBoxes({ page }) {
    return page.evaluate(() => {
        const widthOf = (group) => group.querySelector("rect").getBoundingClientRect().width;
        const groups = [...document.querySelectorAll("#boxes > g")];
        return Object.fromEntries(groups.filter(widthOf).map((group) =>
            [group.querySelector("title").textContent, Math.round(100 * widthOf(group) / widthOf(groups[0]))]));
    });
}

async function search(reader, text) {
    const awaitButton = (pattern) => reader.page.waitForFunction((each) =>
        document.querySelector("#search").textContent.match(each)?.input, pattern);
    await reader.press("Escape");
    await awaitButton("^Search");
    reader.page.once("dialog", (dialog) => dialog.accept(text));
    await reader.press("/");
    return (await awaitButton("match$")).jsonValue();
}

exports.zooms_and_searches_the_svg = async (reader) => {
    await reader.visit("export plain.sps", "svg");
    assert.equal((await listBoxes(reader))["lex (400 ms, 32.0%)"], 32);
    await reader.click("#boxes", 0.6, 27);
    assert.deepEqual(await listBoxes(reader), {
        "all (1.25 s, 100.0%)": 100,
        "run (300 ms, 24.0%)": 100,
        "sort (275 ms, 22.0%)": 92,
        "visit (25.0 ms, 2.0%)": 8,
    });
    assert.equal(await search(reader, "walk|visit"), "18.0% match");
};

exports.counts_matches_that_have_no_box = async (reader) => {
    await reader.visit("export crowd.sps", "svg");
    assert.deepEqual(Object.keys(await listBoxes(reader)).filter((title) => /needle/.test(title)), ["needle (17.0 ms, 1.7%)"]);
    assert.equal(await search(reader, "needle"), "6.7% match");
    assert.equal(await search(reader, "dispatch|needle"), "6.7% match");
    assert.equal(await search(reader, "operator+"), "12.0% match");
    await reader.visit("diff plain.sps fixed.sps", "svg");
    assert.equal(await search(reader, "sort"), "22.0% → 36.1% match");
};

exports.keeps_hostile_names_inert_in_pictures = async (reader) => {
    for (const words of ["export hostile.sps", "diff plain.sps hostile.sps"]) {
        await reader.visit(words, "svg");
        const titles = Object.keys(await listBoxes(reader));
        assert(titles.some((title) => title.startsWith("</script></title>]]><img src=x onerror=\"pwned=1\">'&amp;")));
        assert(await reader.page.evaluate(() => !window.pwned && !document.querySelector("img, parsererror") &&
            document.querySelector("#search") !== null));
    }
};
