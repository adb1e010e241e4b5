// The page of a trace. The traces are those of fixtures.h.
const assert = require("node:assert/strict");

exports.counts_the_calls_of_a_trace = async (reader) => {
    await reader.open("trace.sps");
    await reader.expect("#kept", /· 26 calls$/);
    await reader.expectFunctions("trace.sps");
    await reader.search("serve");
    assert.deepEqual((await reader.rows("#functions"))[0].slice(3, 8), ["10.0 ms", "4", "2.50 ms", "4.00 ms", "serve"]);
    await reader.press("Escape");
    await reader.drag(0.21, 0.52);
    const time = await reader.timeOption();
    await reader.expectFunctions(`${time} trace.sps`);
    await reader.search("reply");
    await reader.press("Enter f Escape");
    await reader.expectFunctions(`${time} --focus reply trace.sps`);
};

exports.shows_single_calls_in_order = async (reader) => {
    await reader.open("trace.sps");
    await reader.press("4");
    assert.match(await reader.hover("#calls", 5 / 17, 3), /^serve Time 2.00 ms Self 500 us Start 4.0 ms/);
    assert.match(await reader.hover("#calls", 4.25 / 17, 11), /^fib Time 500 us/);
    await reader.press("ArrowDown ArrowDown ArrowDown ArrowRight ArrowRight");
    await reader.expect("#selection", /^serve Time 3.00 ms/);
    await reader.search("reply");
    await reader.press("Enter");
    await reader.expect("#selection", /^reply Time 3.20 ms/);
    await reader.press("ArrowUp r Escape");
    await reader.expectFunctions("--time 11ms..15ms trace.sps");
};

exports.visits_each_call_of_a_recursive_function = async (reader) => {
    await reader.open("trace.sps");
    await reader.press("4");
    await reader.search("fib");
    for (const [key, time] of [["Enter", "3.50 ms"], ["n", "2.50 ms"], ["n", "1.50 ms"], ["n", "500 us"], ["n", "3.50 ms"],
        ["N", "500 us"]]) {
        await reader.press(key);
        await reader.expect("#selection", new RegExp(`^fib Time ${time}`));
    }
};

exports.leaves_out_the_calls_that_are_hidden = async (reader) => {
    await reader.open("--hide serve trace.sps");
    await reader.press("4 ArrowDown ArrowDown ArrowDown");
    await reader.expect("#selection", /^parse Time 100 us/);
    await reader.drag(0.21, 0.52);
    await reader.expectFunctions(`--hide serve ${await reader.timeOption()} trace.sps`);
};

exports.stays_exact_where_calls_are_too_many = async (reader) => {
    await reader.open("large.sps");
    await reader.press("4");
    await reader.expect("#selection", /100,000 longest of 210,011 calls/);
    await reader.expectFunctions("large.sps");
    await reader.expect("#functions", /tiny inflated/);
    await reader.drag(0.33, 0.71);
    await reader.expectFunctions(`${await reader.timeOption()} large.sps`);
};
