// Usage: node run.js SPS WRITE_FIXTURES chromium|firefox [PART_OF_A_NAME]
// Runs the tests of the page in one browser. It reports as cmocka does, so that ./dev counts them.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { launchBrowser } = require("./browser.js");
const { Reader } = require("./reader.js");

const tests = Object.assign({}, ...["samples", "traces", "diff", "phone", "svg"].map((topic) => require(`./test_${topic}.js`)));

async function runAll(browser, sps, wanted) {
    const reader = await Reader.create(browser, sps);
    let failures = 0;
    for (const [name, test] of Object.entries(tests).filter(([each]) => each.includes(wanted))) {
        console.log(`[ RUN      ] ${name}`);
        try {
            await test(reader);
            assert.deepEqual(reader.complaints, []);
            console.log(`[       OK ] ${name}`);
        } catch (error) {
            console.log(error, reader.complaints, `\n[  FAILED  ] ${name}`);
            failures++;
        }
        reader.complaints.length = 0;
    }
    return failures;
}

async function main([sps, writeFixtures], browserName, wanted = "") {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "sps-page-"));
    const browser = await launchBrowser(browserName);
    try {
        process.chdir(folder);
        execFileSync(writeFixtures);
        process.exitCode = await runAll(browser, sps, wanted) ? 1 : 0;
    } finally {
        await browser.close();
        fs.rmSync(folder, { recursive: true });
    }
}

main(process.argv.slice(2, 4).map((file) => path.resolve(file)), ...process.argv.slice(4));
