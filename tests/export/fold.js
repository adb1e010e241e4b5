// node fold.js NANOSECONDS FILE...: checks each export against the rules of its format, and writes
// its stacks to FILE.txt, folded and sorted. NANOSECONDS of time make a count of 1;
// 0 for a profile that weighs no time.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");

const [unitNs, ...files] = process.argv.slice(2);
const readJson = (file) => JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(file)));

function checkTables(tables) {
    for (const table of tables)
        for (const column of Object.values(table).filter(Array.isArray))
            assert.equal(column.length, table.length);
}

function foldFirefox(file, add) {
    const { meta, shared, threads } = readJson(file);
    const { stackTable, frameTable, funcTable, stringArray } = shared;
    checkTables([...Object.values(shared).filter((table) => table !== stringArray),
        ...threads.flatMap((thread) => [thread.samples, thread.markers])]);
    assert(meta.categories.some((category) => category.color === "grey"));
    assert.equal(new Set(threads.map((thread) => thread.tid)).size, threads.length);
    const stacks = stackTable.frame.map((frame) => [stringArray[funcTable.name[frameTable.func[frame]]]]);
    stackTable.prefix.forEach((prefix, row) => {
        assert(prefix === null || prefix < row);
        stacks[row].unshift(...(stacks[prefix] ?? []));
    });
    for (const { name, samples } of threads) {
        const unit = !samples.weight ? meta.interval * 1e6 : samples.weightType === "tracing-ms" ? 1e6 : null;
        samples.stack.forEach((stack, i) => {
            assert(i === 0 || samples.time[i - 1] <= samples.time[i]);
            assert(!(samples.time[i] < meta.profilingStartTime || samples.time[i] >= meta.profilingEndTime));
            add(name, stacks[stack], (samples.weight?.[i] ?? 1) * (unit ? unit / unitNs : 1));
        });
    }
}

let validateSpeedscope;

function foldSpeedscope(file, add) {
    const json = readJson(file);
    validateSpeedscope ??= new (require("ajv"))({ strict: false })
        .compile(require("speedscope/dist/release/file-format-schema.json"));
    assert(validateSpeedscope(json), JSON.stringify(validateSpeedscope.errors));
    for (const { name, samples, weights, unit } of json.profiles) {
        assert.equal(samples.length, weights.length);
        samples.forEach((stack, i) => add(name.replace(/ \(pid \d+, tid \d+\)$/, ""),
            stack.map((frame) => json.shared.frames[frame].name), weights[i] / (unit === "none" ? 1 : unitNs)));
    }
}

// As Perfetto does: by time, the longest first, and else in the file's order. Slices must nest.
function foldTraceEvents(file, add) {
    const events = readJson(file).traceEvents;
    const names = new Map(events.filter((event) => event.name === "thread_name").map((event) => [event.tid, event.args.name]));
    const slices = events.filter((event) => event.ph === "X").map((event) => ({
        ...event, ts: Math.round(event.ts * 1000), dur: Math.round(event.dur * 1000),
    })).sort((a, b) => a.tid - b.tid || a.ts - b.ts || b.dur - a.dur);
    const open = [];
    for (const slice of slices) {
        while (open.length && (open.at(-1).tid !== slice.tid || open.at(-1).ts + open.at(-1).dur <= slice.ts))
            open.pop();
        const caller = open.at(-1), weight = slice.args?.count ?? slice.dur / unitNs;
        assert(!caller || slice.ts + slice.dur <= caller.ts + caller.dur);
        if (caller)
            add(names.get(slice.tid), open.map(({ name }) => name), -weight);
        open.push(slice);
        add(names.get(slice.tid), open.map(({ name }) => name), weight);
    }
}

function foldPprof(file, add) {
    const pprof = (...options) => execFileSync("go", ["tool", "pprof", ...options, file], { encoding: "utf8", stdio: "pipe" });
    const divisor = Number(unitNs) || (pprof("-raw").match(/^samples\/\/(\d+)$/m)?.[1] ?? 1);
    for (const block of pprof("-traces", "-unit=ns").split(/^-+\+-+\n/m).slice(1, -1)) {
        const [, value, rest] = block.match(/^ *(\d+)\S* {3}([^]*)\n$/m);
        const names = rest.trimEnd().split("\n").map((line) => line.trim().replace(/ \(inline\)$/, ""));
        add(block.match(/^ *thread: {2}(.*)/m)?.[1], names.reverse(), value / divisor);
    }
}

const readers = { "firefox.json": foldFirefox, "speedscope.json": foldSpeedscope, "trace.json": foldTraceEvents, "pb.gz": foldPprof };

for (const file of files) {
    const counts = new Map();
    readers[file.slice(file.indexOf(".") + 1)](file, (thread, names, count) => {
        const all = thread && thread !== "[unnamed]" ? [thread, ...names] : names;
        const stack = all.map((name) => name.replaceAll(";", ":")).join(";");
        counts.set(stack, (counts.get(stack) ?? 0) + count);
    });
    const lines = [...counts].filter(([, count]) => Math.abs(count) > 1e-6)
        .map(([stack, count]) => Buffer.from(`${stack} ${Number(count.toFixed(6))}\n`));
    fs.writeFileSync(`${file}.txt`, Buffer.concat(lines.sort(Buffer.compare)));
}
