// Starts a headless browser that can reach no host, for the tests and the benchmark.
const fs = require("node:fs");
const path = require("node:path");
const { chromium, firefox } = require("playwright-core");

function findProgram(...names) {
    const found = process.env.PATH.split(":")
        .flatMap((folder) => names.map((name) => path.join(folder, name)))
        .find((file) => fs.existsSync(file));
    if (!found)
        throw new Error(`${names[0]} is not on PATH`);
    return found;
}

const LAUNCHERS = {
    chromium: () => chromium.launch({
        executablePath: findProgram("chromium", "chromium-browser"),
        args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
    }),
    // This channel is the system's own Firefox, driven by WebDriver BiDi.
    firefox: () => firefox.launch({
        channel: "moz-firefox",
        executablePath: findProgram("firefox-esr", "firefox"),
        firefoxUserPrefs: {
            // Dark, since the driver can't choose that for a single page.
            "layout.css.prefers-color-scheme.content-override": 0,
            "network.captive-portal-service.enabled": false,
            "network.dns.disabled": true,
            "network.proxy.type": 0,
            "network.trr.mode": 5,
            "ui.prefersReducedMotion": 1,
        },
    }),
};

function launchBrowser(name = "chromium") {
    return LAUNCHERS[name]();
}

/** The milliseconds from the start of loading to the first frame with the profile in it. */
async function awaitDrawn(page) {
    const mark = await page.waitForFunction(() => performance.getEntriesByName("drawn")[0]?.startTime);
    return mark.jsonValue();
}

module.exports = { awaitDrawn, launchBrowser };
