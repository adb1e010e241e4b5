// The page of `sps diff`.
const assert = require("node:assert/strict");
const { awaitDrawn } = require("./browser.js");

async function openDiff(reader, words) {
    await reader.visit(`diff ${words}`, "html");
    await awaitDrawn(reader.page);
}

/** The page has the text's total, its rows in their order and figure for figure, and its remarks. */
async function expectTable(reader, words) {
    await openDiff(reader, words);
    const [top, table, remarks] = reader.sps(`diff --min 0 ${words}`).trimEnd().split("\n\n");
    assert((await reader.text("#kept")).startsWith(top.split("\n").pop()));
    assert.equal(await reader.text(".remarks"), remarks.replaceAll("\n", " "));
    const shown = (await reader.rows("#changes")).map((cells) => {
        const name = cells.pop(), [verdict] = cells.splice(5, 1);
        return [...cells, verdict, name].join(" ").replaceAll(" → ", " ");
    });
    // The text has a dot for nothing.
    const plain = (row) => row.trim().replace(/ +/g, " ").replace(/ (0 s|0)(?= )/g, " .");
    assert.deepEqual(shown.map(plain), table.split("\n").slice(1).map(plain));
}

exports.has_the_table_of_the_diff = async (reader) => {
    for (const words of ["plain.sps fixed.sps", "--total --normalize fixed.sps plain.sps", "plain.sps crowd.sps",
        "--hide lex --depth 2 plain.sps fixed.sps", "--focus lex plain.sps fixed.sps", "--wall wall.sps wall.sps",
        "trace.sps large.sps"])
        await expectTable(reader, words);
};

exports.leads_from_a_change_to_its_stacks = async (reader) => {
    await openDiff(reader, "plain.sps fixed.sps");
    await reader.expect("#summary", /^Old plain.sps: 1,000 samples .* New fixed.sps: 1,275 samples/);
    await reader.search("sort");
    await reader.expect("#found", /^22.0% → 36.1%$/);
    await reader.expect("#selection", /^sort Change \+275 ms Margin .* Old 275 ms New 550 ms Growth \+100.0% Verdict more$/);
    await reader.expect(".neighbours", /^Called by \+275 ms run/i);
    await reader.page.click(".neighbour");
    await reader.press("Escape");
    assert.match(await reader.hover("#flame", 0.02, 2), /^parse Change \+0 s .* Verdict unsure/);
    await reader.press("e");
    await reader.expect("#selection", /^sort Change \+275 ms/);
    await reader.press("3 f x I");
    await reader.expect("#filters", /^$/);
    await reader.search("lex");
    await reader.expect("#tree .selected", /^-400 ms .* 400 ms 0 s gone less lex/);
    await reader.press("Enter 4");
    await reader.expect("#quality", /Old: Notes.* New: Notes/i);
    await reader.aside(async (other) => {
        await openDiff(other, "plain.sps crowd.sps");
        await other.expectToFit("1234");
    }, { viewport: { width: 360, height: 640 } });
};

exports.keeps_hostile_names_inert_in_a_diff = async (reader) => {
    await openDiff(reader, "plain.sps hostile.sps");
    await reader.expect("#changes", /<\/script><\/title>]]><img src=x/);
    assert(await reader.page.evaluate(() => !window.pwned && !document.images.length));
};
