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
