// The page of a sampled profile. The profiles are those of fixtures.h.
const assert = require("node:assert/strict");
const fs = require("node:fs");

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

exports.takes_a_name_as_text_and_not_as_a_pattern = async (reader) => {
    const find = async (text) => {
        await reader.search(text);
        await reader.press("Enter");
        return (await reader.text(".search")).trim();
    };
    await reader.open("--wall wall.sps");
    assert.equal(await find("[blocked: read]"), "70.0%");
    assert.equal(await find("[blocked: poll]"), "no match");
    await reader.open("crowd.sps");
    assert.equal(await find("operator+"), "12.0%");
    assert.equal(await find("operator*"), "no match");
    assert.equal(await find("^operator.*"), "regex 20.3%");
};

exports.steps_into_a_recursion = async (reader) => {
    await reader.open("plain.sps");
    await reader.search("walk");
    for (const [key, total] of [["Enter", 200], ["n", 151], ["n", 200], ["N", 151]]) {
        await reader.press(key);
        await reader.expect("#selection", new RegExp(`^walk Total ${total} ms`));
    }
};

exports.weighs_each_sample_by_itself = async (reader) => {
    await reader.open("crowd.sps");
    await reader.expectFunctions("crowd.sps");
    await reader.drag(0.1, 0.45);
    await reader.expectFunctions(`${await reader.timeOption()} crowd.sps`);
};

exports.keeps_a_marker_to_its_thread = async (reader) => {
    await reader.open("crowd.sps");
    await reader.press("4 ArrowDown Enter");
    await reader.expect("#filters", /^request on app 10, 90 ms – 300 ms/);
    assert.equal((await reader.rows("#markers")).length, 3);
    await reader.timeOption();
    await reader.reload();
    await reader.expect("#filters", /^request on/);
    await reader.expectFunctions("--marker request crowd.sps");
    await reader.press("Escape");
    await reader.expect("#kept", /^1.00 s/);
    await reader.click("#tracks-4 canvas", 0.1);
    await reader.expectFunctions("--marker job crowd.sps");
};

exports.says_why_a_table_is_empty = async (reader) => {
    await reader.open("plain.sps");
    await reader.search("parse");
    await reader.press("Enter 4");
    await reader.expect("#view", /No marker matches “parse”. Esc clears the search/);
    await reader.search("request");
    await reader.expect("#found", /^2 markers$/);
    await reader.press("Enter 3");
    await reader.expect("#view", /No function matches “request”/);
    await reader.press("Escape");
    assert.doesNotMatch(await reader.text("#view"), /matches/);
};

exports.says_that_a_file_is_cut_off_or_damaged = async (reader) => {
    reader.sps("export plain.sps -o whole.html");
    const whole = fs.readFileSync("whole.html", "utf8"), start = whole.indexOf('type="text/plain">');
    for (const length of [whole.indexOf("</style>"), start - 1000, start + 100, whole.length - 1000]) {
        fs.writeFileSync(`${length}.html`, whole.slice(0, length));
        await reader.goTo(`${length}.html`);
        await reader.expect("body", /^This file is cut off/);
    }
    fs.writeFileSync("damaged.html", whole.slice(0, start + 100) + whole.slice(start + 200));
    await reader.aside(async (other) => {
        await other.goTo("damaged.html");
        await other.page.waitForFunction(() => document.querySelector("#notice").textContent.includes("is damaged"));
    });
};

exports.takes_a_double_click_for_one = async (reader) => {
    await reader.open("plain.sps");
    await reader.press("3");
    await reader.doubleClick("#ignore");
    await reader.expect("#filters", /^ignore next$/);
    await reader.page.keyboard.down("x");
    await reader.page.keyboard.down("x");
    await reader.page.keyboard.up("x");
    await reader.expect("#filters", /^ignore next ignore sort$/);
    await reader.doubleClick("#filters .chip");
    await reader.expect("#filters", /^ignore sort$/);
};

exports.counts_threads_as_the_header_does = async (reader) => {
    await reader.open("crowd.sps");
    await reader.expect("#summary", /, 3 threads$/);
    await reader.expect("#tracks", /^2 of 3 threads 1.00 s app 10 600 ms markers worker 11 400 ms markers$/);
    await reader.click("#tracks-1 .label");
    await reader.expect("#filters", /^app 10$/);
    await reader.expectFunctions("--thread 10 crowd.sps");
};

exports.names_processes_by_their_commands = async (reader) => {
    await reader.open("--with-arguments build.sps");
    await reader.expect("#tracks",
        /^5 threads 650 ms cc1 -O2 b.c 22 300 ms ld a.o b.o 23 250 ms ld 23 100 ms job 23 100 ms ld 24 50.0 ms cc1 -O2 a.c/);
    await reader.click("#tracks-1 .label");
    await reader.expect("#filters", /^\/usr\/lib\/cc1 -O2 b.c \(pid 22\)$/);
    await reader.expectFunctions("--pid 22 build.sps");
    await reader.click("#tracks-2 .label");
    await reader.expectFunctions("--pid 23 build.sps");
    await reader.open("build.sps");
    assert.doesNotMatch(await reader.text("#tracks"), /-O2/);
};

exports.chooses_the_stretch_in_which_a_command_ran_alone = async (reader) => {
    await reader.open("script.sps");
    await reader.expect("#tracks-1", /one command alone/);
    const { x, y, width, height } = await (await reader.page.$("#tracks-1 canvas")).boundingBox();
    await reader.page.mouse.click(x + 0.6 * width, y + height / 2);
    await reader.expect("#kept", /^300 ms/);
    await reader.expectFunctions("--time 100ms..400ms script.sps");
};

exports.opens_the_rest_of_a_long_list = async (reader) => {
    await reader.open("crowd.sps");
    await reader.press("3");
    await reader.search("dispatch");
    await reader.expect(".neighbours", /and 488 more$/);
    await reader.page.click(".neighbours .more");
    assert.equal((await reader.text(".neighbours")).match(/handler_/g).length, 500);
    await reader.press("Escape 4 End ArrowRight End");
    await reader.expect("#markers .selected", /and 3 more/);
    await reader.press("Enter End");
    await reader.expect("#markers .selected[aria-rowindex='10007']", /tick/);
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
    await reader.reload();
    await reader.expectFunctions(`${time} --thread worker plain.sps`);
    await reader.press("u");
    await reader.expectFunctions("plain.sps");

    await reader.click("#tracks-2 canvas", 0.55);
    await reader.expectFunctions("--time 500ms..600ms --thread app plain.sps");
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
    await reader.expectFunctions("--time 100ms..450ms --thread app plain.sps");
    await reader.press("u 2 e");
    await reader.expect("#selection", /^next /);
    await reader.press("i ?");
    await reader.expect("#quality", /20.0% of the CPU time \(250 ms\) is unsampled.* the moon was full wait a week/);
    assert(await reader.page.evaluate(() => document.querySelector("#keys").open));
};

exports.shows_locks_and_their_holders = async (reader) => {
    await reader.open("locks.sps");
    await reader.press("4");
    assert.deepEqual((await reader.rows("#locks")).slice(0, 3), [
        ["400 ms", "", "mutex cache"],
        ["400 ms", "100.0%", "waits in update at app.c:1"],
        ["300 ms", "75.0%", "held by flusher in flush [blocked: fsync]"],
    ]);
    await reader.drag(0.5, 0.7);
    assert.deepEqual((await reader.rows("#locks"))[0], ["50.0 ms", "", "rwlock 0x7000"]);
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

exports.shapes_stacks_as_the_report_does = async (reader) => {
    for (const [options, said] of [
        ["--mine", "mine"],
        ["--hide parse|visit", "hide parse|visit"],
        ["--hide-module app", "hide module app"],
        ["--root walk --depth 2", "root walk, depth 2"],
    ]) {
        await reader.open(`${options} plain.sps`);
        assert.equal(await reader.text("#filters"), said);
        await reader.expectTree(`--tree ${options} plain.sps`);
        await reader.drag(0.3, 0.8);
        await reader.expectFunctions(`${options} ${await reader.timeOption()} plain.sps`);
    }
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

exports.forbids_requests_and_other_scripts = (reader) => reader.aside(async (other) => {
    await other.open("plain.sps");
    const outcomes = await other.page.evaluate(async () => {
        document.body.append(Object.assign(document.createElement("script"), { text: "pwned = 1" }));
        return [window.pwned, await fetch("data:,x").then(() => "fetched", () => "refused")];
    });
    assert.deepEqual(outcomes, [undefined, "refused"]);
});
