// What is chosen, copied and kept must be what the user meant, however little of it the page has fetched.
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, scratch, withViewer, type Viewer } from "./harness";

const COUNT = 1500;
const samples = Array.from(
	{ length: COUNT },
	(_, at) => `sample ${at + 1}ms cpu=0 thread=2 weight_ns=1ms stack="app!main"`,
);
const trace = makeTrace(
	"even.wtr",
	[
		"process pid=10 name=app origin=existing",
		"thread process=1 tid=10 name=app origin=existing",
		...samples,
		"checkpoint 2s",
	].join("\n"),
);

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const total = (viewer: Viewer) => viewer.page.locator(".row.total").innerText();

/** Puts the cursor on the first event, below its process and function. */
const goToEvents = (viewer: Viewer) => viewer.press("h", "ArrowRight", "ArrowDown");

test("Shift chooses every row from the cursor on, fetched or not", () =>
	withViewer(browser, trace, async (viewer) => {
		await goToEvents(viewer);
		await viewer.press("Shift+End");
		assert.match(await viewer.page.locator(".notice").innerText(), /At most 1,000 rows/);
		await viewer.press("Control+c");
		assert.equal((await viewer.clipboard()).trimEnd().split("\n").length, 1 + 1000);
		await viewer.press("x");
		assert.match(await total(viewer), /^Total\s+500\s/);

		await viewer.press("u", "Shift+H", "h", "Shift+ArrowDown", "Control+c");
		assert.match(await viewer.clipboard(), /^.*\napp!main\t.*\n$/);
	}));

test("the figures of the last range are not copied as those of the new one", () =>
	withViewer(browser, trace, async (viewer) => {
		const { page } = viewer;
		await viewer.click(viewer.row("app"));
		await page.route("**/api/children", () => undefined);
		await page.keyboard.press("w");
		await page.locator(".pivot [aria-busy=true]").waitFor();
		await page.keyboard.press("Control+c");
		assert.match(await page.locator(".notice").innerText(), /Nothing was copied/);
	}));

test("a function that calls nothing does not list its events as callees", () =>
	withViewer(browser, trace, async (viewer) => {
		await viewer.press("3");
		await viewer.row("main", "Callees").waitFor();
		assert.deepEqual(await viewer.names("Callees"), ["main", "[self]"]);
	}));

test("a command copied from part of a trace names that part", () => {
	const check = async (viewer: Viewer) => {
		assert.match(await viewer.page.locator(".status-bar").innerText(), /^Loaded part/);
		await viewer.command("copy as a wholetrace command");
		assert.match(await viewer.clipboard(), /--range 0\.5s\.\.1s$/);
	};
	return withViewer(browser, trace, check, { words: ["--range", "500ms..1s"] });
});

test("a filter on an event stays out of the startup view", async () => {
	const config = mkdtempSync(join(scratch, "config-"));
	const run = (use: (viewer: Viewer) => Promise<void>) => withViewer(browser, trace, use, { config });
	await run(async (viewer) => {
		await goToEvents(viewer);
		await viewer.press("f");
		assert.match(await total(viewer), /^Total\s+1\s/);
		await viewer.command("make startup");
	});
	await run(async (viewer) => assert.match(await total(viewer), /^Total\s+1,500\s/));
});
