// Usage: node open_page.js ROUNDS PAGE
// For each round, prints the milliseconds until the page is drawn, and those of some keys.
const { pathToFileURL } = require("node:url");
const { awaitDrawn, launchBrowser } = require("../tests/page/browser.js");

const STEPS = {
    "call tree": "2",
    "bottom-up": "I",
    "functions": "3",
    "flame graph": "1",
    "top-down": "I",
    "timeline": "t",
    "a range": "Shift+ArrowRight",
    "all of the time": "Escape",
    "search": "/",
    "a letter of a search": "e",
};

async function main(rounds, file) {
    const browser = await launchBrowser();
    try {
        for (let round = 0; round < rounds; round++) {
            const page = await browser.newPage({ viewport: { width: 1400, height: 860 } });
            await page.goto(pathToFileURL(file).href);
            console.log(`open\t${await awaitDrawn(page)}`);
            for (const [name, key] of Object.entries(STEPS)) {
                const start = performance.now();
                await page.keyboard.press(key);
                await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
                console.log(`${name}\t${performance.now() - start}`);
            }
            await page.close();
        }
    } finally {
        await browser.close();
    }
}

main(Number(process.argv[2]), process.argv[3]);
