// The page of a sampled profile. The profiles are those of fixtures.h.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { awaitDrawn } = require("./browser.js");

const HOSTILE_TEXT = String.raw`</script></title>]]><img src=x onerror="pwned=1">'&amp;;\x0a\x1b[2J\xff\xef\xbf\xbe`;

exports.has_the_numbers_of_the_report = async (reader) => {
    await reader.open("plain.sps");
    await reader.expect("#kept", /^1.25 s of CPU time · 1,000 samples$/);
    await reader.expect("#legend", /unsampled 20.0%/);
    await reader.expectFunctions("plain.sps");
    await reader.expectTree("--tree plain.sps");
    await reader.click("#bottom-up");
    await reader.expectTree("--callers plain.sps");
};

exports.zooms_the_flame_graph = async (reader) => {
    await reader.open("plain.sps");
    assert.match(await reader.hover("#flame", 0.5, 2), /^walk Total 200 ms · 16.0% Self 0 s/);
    assert.match(await reader.hover("#flame", 0.9, 1), /^\[unsampled: kernel\] Total 250 ms · 20.0% .* as root/);
    assert.match(await reader.hover("#flame", 0.6, 2), /^sort .* void sort<int>\(int\*\)$/);
    await reader.click("#flame canvas", 0.5, 50);
    assert.match(await reader.hover("#flame", 0.02, 3), /^walk Total 151 ms/);
    assert.match(await reader.hover("#flame", 0.98, 4), /^operator\[\] Total 49.0 ms/);
    await reader.press("Escape");
    assert.match(await reader.hover("#flame", 0.02, 3), /^lex /);
    await reader.press("I");
    assert.match(await reader.hover("#flame", 0.02, 1), /^next Total 400 ms/);
    assert.match(await reader.hover("#flame", 0.02, 4), /^main Total 400 ms/);
};

exports.searches_every_view = async (reader) => {
    await reader.open("plain.sps");
    await reader.search("VISIT");
    await reader.expect("#found", /^18.0%$/);
    await reader.press("Enter");
    await reader.expect("#selection", /^visit Total 151 ms/);
    await reader.press("n n");
    await reader.expect("#selection", /^visit Total 25.0 ms/);
    await reader.press("2");
    await reader.search("operator[]");
    await reader.expect("#tree .selected", /^3.9% 49.0 ms .* operator\[\]/);
    await reader.press("Enter I");
    await reader.search("^r.n$");
    await reader.expect("#tree .selected", /^22.0% 275 ms .* run/);
    await reader.press("Enter 3");
    assert.deepEqual(await reader.rows("#functions"), [["0.0%", "", "24.0%", "300 ms", "run", "app"]]);
    await reader.expect(".neighbours", /Calls 22.0% sort 2.0% visit/i);
    await reader.search("(nothing");
    await reader.expect("#found", /^no match$/);
};

exports.selects_a_range_and_threads = async (reader) => {
    await reader.open("plain.sps");
    await reader.drag(0.83, 0.31);
    const time = await reader.timeOption();
    await reader.expect("#kept", /^5[12]\d ms/);
    await reader.expectFunctions(`${time} plain.sps`);
    await reader.click("#tracks-3 .label");
    await reader.expectFunctions(`${time} --thread worker plain.sps`);
    await reader.page.waitForFunction(() => location.hash.includes("thread=1"));
    await reader.page.reload();
    await awaitDrawn(reader.page);
    await reader.expectFunctions(`${time} --thread worker plain.sps`);
    await reader.press("u");
    await reader.expectFunctions("plain.sps");

    await reader.click("#tracks-2 canvas", 0.55);
    await reader.expectFunctions("--time 500ms..600ms plain.sps");
};

exports.works_by_keyboard_alone = async (reader) => {
    await reader.open("plain.sps");
    await reader.press("ArrowDown ArrowDown ArrowRight ArrowRight");
    await reader.expect("#selection", /^sort /);
    await reader.press("ArrowLeft Enter");
    assert.match(await reader.hover("#flame", 0.98, 2), /^walk /);
    await reader.press("f ArrowDown ArrowRight ArrowDown x");
    await reader.expectFunctions("--focus walk --ignore operator plain.sps");
    await reader.press(`Escape Escape t ArrowRight ${"Shift+ArrowRight ".repeat(3)}ArrowDown Enter`);
    await reader.expectFunctions("--time 20ms..80ms --thread app plain.sps");
    await reader.press("u 4 ArrowRight ArrowDown Enter");
    assert.deepEqual((await reader.rows("#markers"))[0], ["2", "100 ms", "450 ms", "100 ms", "350 ms", "request ", ""]);
    await reader.expectFunctions("--time 100ms..450ms plain.sps");
    await reader.press("u 2 e");
    await reader.expect("#selection", /^next /);
    await reader.press("i ?");
    await reader.expect("#quality", /20.0% of the CPU time \(250 ms\) is unsampled.* the moon was full wait a week/);
    assert(await reader.page.evaluate(() => document.querySelector("#keys").open));
};

exports.shows_cpu_and_wall_time = async (reader) => {
    await reader.open("wall.sps");
    await reader.expectFunctions("wall.sps");
    await reader.press("w");
    await reader.expectFunctions("--wall wall.sps");
    await reader.drag(0.1, 0.6);
    await reader.expectFunctions(`--wall ${await reader.timeOption()} wall.sps`);

    await reader.open("--wall --marker request wall.sps");
    await reader.expect("#kept", /^300 ms of wall time/);
    await reader.drag(0.25, 0.85);
    await reader.expectFunctions(`--wall --marker request ${await reader.timeOption()} wall.sps`);
};

exports.applies_the_filters_of_the_export = async (reader) => {
    const filters = "--thread app --time 350ms.. --ignore operator --no-inline --collapse-recursion";
    await reader.open(`${filters} plain.sps`);
    await reader.expect("#filters", /thread app, time 350 ms.., ignore operator/);
    await reader.expectTree(`--tree ${filters} plain.sps`);
    await reader.open("--min 21 --full-names plain.sps");
    await reader.press("3");
    assert.deepEqual((await reader.rows("#functions")).map((cells) => cells[4]),
        ["next", "void sort<int>(int*)", "parse", "main", "lex", "run"]);
};

exports.agrees_on_a_real_program = async (reader) => {
    const query = "with recursive n(i) as (select 1 union all select i + 1 from n limit 100000) " +
        "select count(distinct hex(i * 7919 % 10007)) from n";
    reader.sps(["record", "-q", "--wall", "-F", "4000", "-o", "real.sps", "--", "sqlite3", ":memory:", query]);
    await reader.open("real.sps");
    await reader.expectFunctions("real.sps");
    await reader.press("w");
    await reader.drag(0.2, 0.8);
    await reader.expectFunctions(`--wall ${await reader.timeOption()} real.sps`);
};

exports.shows_stacks_with_no_times = async (reader) => {
    fs.writeFileSync("stacks.folded", "main;a 1.5\nmain;b 2000\nmain;b;c 0.25\n");
    reader.sps("import -q stacks.folded -o imported.sps");
    await reader.open("imported.sps");
    assert(await reader.page.evaluate(() => document.querySelector("#timeline").hidden));
    await reader.expectFunctions("imported.sps");
};

exports.reaches_the_end_of_a_very_deep_stack = async (reader) => {
    await reader.open("deep.sps");
    await reader.search("bottom");
    await reader.press("Enter");
    await reader.expect("#selection", /^bottom Total 1.00 ms · 50.0%/);
    assert(await reader.page.evaluate(() => document.querySelector("#flame").scrollTop > 19900 * 20));
    await reader.press("2 End");
    await reader.expect("#tree .selected[aria-level='20000']", /bottom/);
};

exports.keeps_hostile_names_inert = async (reader) => {
    await reader.open("hostile.sps");
    assert((await reader.page.title()).startsWith("</script></title>]]><img"));
    assert.equal(await reader.text("#target"), HOSTILE_TEXT);
    assert.equal(await reader.text("#tracks b"), HOSTILE_TEXT);
    assert((await reader.hover("#flame", 0.5, 1)).startsWith(HOSTILE_TEXT));
    for (const [key, view] of [["2", "#tree"], ["3", "#functions"], ["4", "#markers"], ["5", "#quality"]]) {
        await reader.press(`f ${key}`);
        assert((await reader.text(view)).includes(HOSTILE_TEXT), view);
    }
    assert(await reader.page.evaluate(() => !window.pwned && !document.images.length));
};

exports.forbids_requests_and_other_scripts = async (reader) => {
    await reader.open("plain.sps");
    const outcomes = await reader.page.evaluate(async () => {
        document.body.append(Object.assign(document.createElement("script"), { text: "pwned = 1" }));
        return [window.pwned, await fetch("data:,x").then(() => "fetched", () => "refused")];
    });
    assert.deepEqual(outcomes, [undefined, "refused"]);
    assert.deepEqual(reader.complaints.splice(0).filter((text) => !/Content Security Policy/.test(text)), []);
};

exports.fits_a_phone_in_light_and_dark = async (reader) => {
    const { page } = reader;
    const brightness = () => page.evaluate(() => {
        const copy = new OffscreenCanvas(100, 20).getContext("2d");
        copy.drawImage(document.querySelector("#flame canvas"), 0, 0);
        return [parseInt(getComputedStyle(document.body).backgroundColor.slice(4)),
            copy.getImageData(80, 2, 1, 1).data[0]].map((red) => red > 128);
    });
    await page.setViewportSize({ width: 360, height: 640 });
    await page.emulateMedia({ colorScheme: "dark" });
    try {
        await reader.open("wall.sps");
        assert.deepEqual(await brightness(), [false, false]);
        await reader.press("d");
        assert.deepEqual(await brightness(), [true, true]);
        for (const key of "12345") {
            await reader.press(key);
            assert.deepEqual(await page.evaluate(() => [...document.querySelectorAll("html, nav, #view > *, .table")]
                .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.id || each.tagName)), []);
        }
    } finally {
        await page.setViewportSize({ width: 1000, height: 700 });
        await page.emulateMedia({ colorScheme: "light" });
    }
};
