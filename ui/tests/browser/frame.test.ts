// What the frame of the page shows of a trace without times, and in a narrow window.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, scratch, withViewer, type Viewer } from "./harness";

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

test("folded stacks open as a flame graph, and their weights are neither CPU nor time", () => {
	const file = join(scratch, "bytes.folded");
	writeFileSync(file, "main;load 3000000000\nmain;save 1000000000\n");
	return withViewer(browser, file, async (viewer) => {
		const flame = viewer.page.getByRole("application", { name: "Flame graph" });
		const [x, y] = await viewer.point(flame, 0.9, 0);
		await viewer.page.mouse.click(x, y + 2.5 * 18);
		assert.match(await viewer.page.locator(".tooltip").innerText(), /save\s+Total\s+1,000,000,000 · 25.0%/);
		await viewer.press("3");
		assert.match(await viewer.page.getByRole("button", { name: "Function" }).innerText(), /save/);
		await viewer.press("1");
		assert.match(await viewer.row("load").innerText(), /3,000,000,000/);
		assert.doesNotMatch(await viewer.page.locator("body").innerText(), /CPU|\b[mn]s\b/);
	});
});

test("in a narrow window every tab and tool is within reach", () => {
	const events = [
		"process pid=10 name=app origin=existing",
		"thread process=1 tid=10 name=app origin=existing",
		"sample 1ms cpu=0 thread=2 weight_ns=1ms stack=app!main",
		"event 2s thread=2 duration_ns=1s provider=app name=load",
		"checkpoint 3s",
	];
	const check = async ({ page }: Viewer) => {
		const cut = await page
			.locator(".top-bar button:visible, .detail > .toolbar :is(button, input), .tab .cut")
			.evaluateAll((all) =>
				all
					.filter((one) => one.getBoundingClientRect().right > innerWidth || one.scrollWidth > one.clientWidth)
					.map((one) => one.ariaLabel ?? one.textContent),
			);
		assert.deepEqual(cut, []);
	};
	return withViewer(browser, makeTrace("narrow.wtr", events.join("\n")), check, {
		viewport: { width: 640, height: 700 },
	});
});

const APP = ["process pid=10 name=app origin=existing", "thread process=1 tid=10 name=app origin=existing"];

test("perf's samples of other events weigh their periods, under headings that are whole", () => {
	const sample = (ms: number, period: number, leaf: string) =>
		`event ${ms}ms thread=2 provider=perf name=page-faults stack=app!${leaf} ` +
		`fields="{\\"period\\":${period},\\"outstanding\\":1}"`;
	const events = [...APP, sample(1, 1, "often"), sample(2, 1, "often"), sample(3, 98, "much"), "checkpoint 1s"];
	return withViewer(browser, makeTrace("periods.wtr", events.join("\n")), async (viewer) => {
		assert.deepEqual(await viewer.names(), ["page-faults", "app", "much", "often"]);
		assert.match(await viewer.row("much").innerText(), /98\.0%/);
		await viewer.click(viewer.page.getByRole("tab", { name: "Events", exact: true }));
		const heading = viewer.heading("sum(outstanding)").locator(".cut");
		assert.ok(await heading.evaluate((one) => one.scrollWidth <= one.clientWidth));
	});
});

test("a wait names its sender apart from its waker, and when compared has its stack before the lesser figures", () => {
	const events = [
		...APP,
		"thread process=1 tid=11 name=peer origin=existing",
		"thread_state cpu=0 thread=2 state=running",
		"switch 100ms cpu=0 prev=2 next=1 state=sleeping stack=app!nap",
		"wakeup 900ms cpu=0 wakee=2 thread=3 context=softirq by_sender=1",
		"switch 900ms cpu=0 prev=1 next=2 state=ready",
		"checkpoint 1s",
	];
	const trace = makeTrace("waits.wtr", events.join("\n"));
	const check = async (viewer: Viewer) => {
		const [x, y] = await viewer.point(viewer.graph(), 0.5, 0);
		await viewer.page.mouse.click(x, y + 9);
		const event = await viewer.page.getByRole("complementary", { name: "Event" }).innerText();
		assert.match(event, /Waker kind\s+softirq\s+Sender TID\s+11/i);
		await viewer.press("7");
		const headings = await viewer.page.getByRole("columnheader").allInnerTexts();
		assert.equal(headings[headings.findIndex((one) => one.startsWith("Change %")) + 1]?.trim(), "Stack");
	};
	return withViewer(browser, trace, check, { words: ["--before", trace] });
});
