// Starts headless Chromium, for the tests and the benchmark.
const fs = require("node:fs");
const path = require("node:path");
const { chromium } = require("playwright-core");

function launchBrowser() {
    const executablePath = process.env.PATH.split(":")
        .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => path.join(folder, name)))
        .find((file) => fs.existsSync(file));
    if (!executablePath)
        throw new Error("chromium is not on PATH");
    return chromium.launch({
        executablePath,
        args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
    });
}

/** The milliseconds from the start of loading to the first frame with the profile in it. */
async function awaitDrawn(page) {
    const mark = await page.waitForFunction(() => performance.getEntriesByName("drawn")[0]?.startTime);
    return mark.jsonValue();
}

module.exports = { awaitDrawn, launchBrowser };
