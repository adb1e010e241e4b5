// Puts the page together: its tabs, its switches, and the keys that work everywhere.
import { readAddress, writeAddress } from "./address.js";
import { drawChangeLegend, drawFound, drawHeader, drawLegend, drawScope, drawSelection, listFilters } from "./bars.js";
import { CallsView } from "./calls_view.js";
import { ChangesView } from "./changes_view.js";
import { bindKeys, byId, makeButton, oncePerClick } from "./dom.js";
import { FlameView } from "./flame_view.js";
import { FunctionsView } from "./functions_view.js";
import { LocksView } from "./locks_view.js";
import { MarkersView } from "./markers_view.js";
import { Palette } from "./palette.js";
import { unpackProfile } from "./profile.js";
import { QualityView } from "./quality_view.js";
import { Session } from "./session.js";
import { Timeline } from "./timeline.js";
import { TreeView } from "./tree_view.js";

/** @import {Profile} from "./profile.js" */
/** @import {View} from "./session.js" */

/** Browsers limit how often the address may change. */
const ADDRESS_DELAY_MS = 120;

class Page {
    /** @param {Profile} profile */
    constructor(profile) {
        this.setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
        const session = this.session = new Session(profile, readAddress(profile));
        /** @type {View[]} */
        this.views = [
            ...profile.comparison ? [new ChangesView(session, profile.comparison)] : [],
            new FlameView(session),
            new TreeView(session),
            ...profile.comparison ? [] : [new FunctionsView(session)],
            ...profile.calls.count ? [new CallsView(session)] : [],
            ...profile.markers.name.length ? [new MarkersView(session)] : [],
            ...profile.locks.waits.length ? [new LocksView(session)] : [],
            new QualityView(session),
        ];
        this.timeline = new Timeline(session);
        this.search = /** @type {HTMLInputElement} */ (byId("search"));
        this.addressTimer = 0;
        this.tabs = this.views.map(({ id, title }) =>
            Object.assign(makeButton("", () => this.open(id), title), { role: "tab" }));
        byId("tabs").append(...this.tabs);
        byId("view").append(...this.views.map((view) => view.element));
        document.body.classList.toggle("compares", !!profile.comparison);
        byId("measure").hidden = profile.allSeries.length < 2;

        session.onChange = () => this.draw();
        session.onSelect = () => drawSelection(session, this.view);
        this.listenToControls();
        this.listenToKeys();
        drawHeader(session);
        this.draw();
        this.view.focusTarget.focus();
        this.redrawOnResize();
    }

    get view() {
        return this.views.find(({ id }) => id === this.session.choices.view) ?? this.views[0];
    }

    /** @param {string} id */
    open(id) {
        this.session.choose({ view: id });
        this.view.focusTarget.focus();
    }

    /** @param {boolean} isDark */
    setTheme(isDark) {
        document.documentElement.classList.toggle("dark", isDark);
        if (this.session) {
            this.session.palette = new Palette(this.session.profile);
            this.draw();
        }
    }

    /** @param {"focused" | "ignored"} key */
    filterBySelection(key) {
        const { selection, choices } = this.session;
        if (selection?.name && !choices[key].includes(selection.name))
            this.session.choose({ [key]: [...choices[key], selection.name] });
        this.view.focusTarget.focus();
    }

    redrawOnResize() {
        const box = byId("view"), size = () => `${box.clientWidth} ${box.clientHeight}`;
        let drawn = size();
        new ResizeObserver(() => requestAnimationFrame(() => {
            if (size() !== drawn)
                this.draw();
            drawn = size();
        })).observe(box);
    }

    listenToControls() {
        const { session, search } = this;
        byId("top-down").onclick = () => session.choose({ inverted: false });
        byId("bottom-up").onclick = () => session.choose({ inverted: true });
        byId("cpu").onclick = () => session.choose({ wall: false });
        byId("wall").onclick = () => session.choose({ wall: true });
        byId("verdict").onclick = () => this.open("quality");
        byId("theme").onclick = () => this.setTheme(!session.palette.isDark);
        byId("focus").onclick = oncePerClick(() => this.filterBySelection("focused"));
        byId("ignore").onclick = oncePerClick(() => this.filterBySelection("ignored"));
        byId("help").onclick = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
        byId("keys").onkeydown = (event) => event.stopPropagation();
        matchMedia("(prefers-color-scheme: dark)").onchange = (event) => this.setTheme(event.matches);
        window.onhashchange = () => session.choose(readAddress(session.profile));
        search.oninput = () => {
            session.choose({ search: search.value });
            this.view.findNext?.(0);
        };
        bindKeys(search, {
            Enter: () => {
                this.view.focusTarget.focus();
                if (this.view instanceof FlameView)
                    this.view.findNext(1);
            },
            Escape: () => {
                session.choose({ search: "" });
                this.view.focusTarget.focus();
            },
        });
    }

    listenToKeys() {
        const { session, views } = this, { choices } = session;
        /** @param {number} step */
        const stepTab = (step) => () => {
            const index = (views.indexOf(this.view) + step + views.length) % views.length;
            session.choose({ view: views[index].id });
            this.tabs[index].focus();
        };
        bindKeys(byId("tabs"), { ArrowLeft: stepTab(-1), ArrowRight: stepTab(1) });
        bindKeys(document.documentElement, {
            ...Object.fromEntries(views.map(({ id }, i) => [i + 1, () => this.open(id)])),
            "/": () => {
                this.search.focus();
                this.search.select();
            },
            "n": () => this.view.findNext?.(1),
            "N": () => this.view.findNext?.(-1),
            "i": () => this.open("quality"),
            "d": () => byId("theme").click(),
            "?": () => byId("help").click(),
            "h": () => byId("help").click(),
            "u": () => session.choose({ threads: [], range: null, focused: [], ignored: [] }),
            "Escape": () => session.choose(choices.search ? { search: "" }
                : listFilters(session).pop()?.undo ?? {}),
        });
        // A verdict holds only for the filter and the direction that it was made with.
        bindKeys(document.documentElement, session.profile.comparison ? {} : {
            "I": () => session.choose({ inverted: !choices.inverted }),
            "w": () => session.choose({ wall: !choices.wall && session.profile.allSeries.length > 1 }),
            "f": (event) => event.repeat || this.filterBySelection("focused"),
            "x": (event) => event.repeat || this.filterBySelection("ignored"),
            "t": () => this.timeline.element.focus(),
        });
    }

    /** "" if the view has something to show. */
    explainEmptiness() {
        const { view, session: { query, choices, profile } } = this;
        if (query.weight > 0 || ["markers", "locks", "quality"].includes(view.id))
            return view.emptiness ?? "";
        return query.keepsAll && !choices.wall && profile.allSeries[1]
            ? "It used no CPU time that was sampled. Wall time shows where it waited."
            : "No sample passes these filters. Esc drops the last one.";
    }

    draw() {
        const { session, view } = this, { choices } = session;
        const losesFocus = this.views.some((each) => each !== view && each.element.contains(document.activeElement));
        this.views.forEach((each, i) => {
            each.element.hidden = each !== view;
            this.tabs[i].ariaSelected = String(each === view);
            this.tabs[i].tabIndex = each === view ? 0 : -1;
        });
        if (losesFocus)
            view.focusTarget.focus();
        const switches = { "top-down": !choices.inverted, "bottom-up": choices.inverted,
            "cpu": !choices.wall, "wall": choices.wall };
        for (const [id, isOn] of Object.entries(switches))
            byId(id).ariaPressed = String(isOn);
        byId("direction").hidden = !view.inverts;
        byId("tooltip").hidden = true;
        if (this.search.value !== choices.search)
            this.search.value = choices.search;

        drawScope(session, () => view.focusTarget.focus());
        if (session.profile.comparison)
            drawChangeLegend(session);
        else if (!session.profile.calls.count)
            drawLegend(session);
        this.timeline.draw();
        view.draw();
        drawFound(session, view);
        byId("notice").textContent = this.explainEmptiness();
        byId("notice").hidden = !byId("notice").textContent;
        clearTimeout(this.addressTimer);
        this.addressTimer = setTimeout(() => writeAddress(session.profile, choices), ADDRESS_DELAY_MS);
    }
}

try {
    new Page(await unpackProfile(byId("profile").textContent));
    // For the tests and the benchmark. A timer that is set within a frame runs after its paint.
    requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
} catch (error) {
    byId("notice").textContent = `This page is damaged, or the browser is too old for it: ${error}`;
    throw error;
}
