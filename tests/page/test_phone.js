// The page at the width of a phone.
const assert = require("node:assert/strict");

const LONG_NAME = "a_namespace_with_a_long_name::AndAClassWhoseNameIsNoShorter::method_that_reads";

function onPhone(test) {
    const options = { viewport: { width: 360, height: 640 }, colorScheme: "dark" };
    return async (reader) => assert.deepEqual(await reader.aside(test, options), []);
}

/** The letters of an element that lie inside the box of `clip`, its ancestor. */
function lettersInSight({ page }, selector, clip) {
    return page.evaluate(([inner, outer]) => {
        const element = document.querySelector(inner), box = element.closest(outer).getBoundingClientRect();
        const range = new Range(), text = element.lastChild;
        return [...text.data].filter((_, i) => {
            range.setStart(text, i);
            range.setEnd(text, i + 1);
            const { left, right, top, bottom } = range.getBoundingClientRect();
            return left > box.left - 1 && right < box.right + 1 && top > box.top - 1 && bottom < box.bottom + 1;
        }).join("");
    }, [selector, clip]);
}

exports.fits_a_phone_in_light_and_dark = onPhone(async (reader) => {
    const { page } = reader;
    const brightness = () => page.evaluate(() => {
        const copy = new OffscreenCanvas(100, 20).getContext("2d");
        copy.drawImage(document.querySelector("#flame canvas"), 0, 0);
        return [parseInt(getComputedStyle(document.body).backgroundColor.slice(4)),
            copy.getImageData(80, 2, 1, 1).data[0]].map((red) => red > 128);
    });
    await reader.open("wall.sps");
    assert.deepEqual(await brightness(), [false, false]);
    await reader.press("d");
    assert.deepEqual(await brightness(), [true, true]);
    await reader.expectToFit("12345");
});

exports.shows_the_ends_of_names_and_the_selected_one_whole = onPhone(async (reader) => {
    await reader.open("crowd.sps");
    await reader.page.evaluate(() => {
        window.drawn = [];
        CanvasRenderingContext2D.prototype.fillText = (text) => window.drawn.push(text);
    });
    await reader.search("reads");
    await reader.press("Enter");
    const drawn = (await reader.page.evaluate(() => window.drawn)).join("\n");
    assert.match(drawn, /….*_reads$/m);
    assert.match(drawn, /….*_writes$/m);
    for (const [key, view] of [["2", "#tree"], ["3", "#functions"]]) {
        await reader.press(`${key} n`);
        const inSight = await lettersInSight(reader, `${view} .selected bdi`, ".text");
        assert(inSight.length > 10 && inSight.length < LONG_NAME.length && LONG_NAME.endsWith(inSight), inSight);
        assert.equal(await lettersInSight(reader, "#selection b", "#selection"), LONG_NAME);
    }
    await reader.press("f");
    await reader.expectToFit("12345");
});

exports.shows_the_zoomed_name_whole_in_the_svg = onPhone(async (reader) => {
    await reader.visit("export crowd.sps", "svg");
    await reader.click("#boxes", 0.9, 45);
    const lines = await reader.page.evaluate(() => [...document.querySelectorAll("#boxes [display=inline] text")]
        .filter((text) => text.getBoundingClientRect().right <= innerWidth).map((text) => text.textContent));
    assert.equal(lines.join(""), `allrun${LONG_NAME}`);
});
