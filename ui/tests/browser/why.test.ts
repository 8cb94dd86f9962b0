// Asking why: of a stretch of a lane, of a wait, a span and a frame, and of the whole command.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, withViewer, type Viewer } from "./harness";

// From 200 to 800 ms the main thread waits for a lock, whose holder sleeps until 700 ms.
const trace = makeTrace(
	"why.wtr",
	[
		"fact name=command_pid value=10",
		"process pid=10 name=app origin=existing",
		"thread process=1 tid=10 name=app origin=existing",
		"thread process=1 tid=11 name=<b>saver origin=existing",
		"thread_state cpu=0 thread=2 state=running",
		"thread_state cpu=1 thread=3 state=sleeping stack=app!save;libc.so.6!usleep",
		"switch 200ms cpu=0 prev=2 next=1 state=sleeping stack=app!main;app!draw;libc.so.6!lock",
		"wakeup 700ms cpu=1 wakee=3 thread=1 context=timer",
		"switch 700ms cpu=1 prev=1 next=3",
		"wakeup 800ms cpu=1 wakee=2 thread=3 context=thread",
		"switch 800ms cpu=0 prev=1 next=2",
		"switch 850ms cpu=1 prev=3 next=1 state=sleeping",
		"event 750ms thread=3 provider=app name=save kind=span duration_ns=150ms",
		"event 800ms thread=3 provider=app name=frame kind=frame duration_ns=400ms",
		"checkpoint 1s",
	].join("\n"),
);

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

async function causes({ page }: Viewer) {
	await page.locator(".cause").first().waitFor();
	return (await page.locator(".cause").allInnerTexts()).map((text) => text.split(/\s+/).join(" "));
}

test("why follows a wait to its cause, for a command, a frame, a span, a selection and a wait", () =>
	withViewer(browser, trace, async (viewer) => {
		const { page } = viewer;
		await viewer.press("y");
		assert.equal((await causes(viewer))[0], "500 ms 50.0% timer app/<b>saver 11 in save → usleep");
		assert.match(await page.locator(".chain").innerText(), /app 10 waits.*draw.*saver 11 · timer.*usleep/s);
		assert.match(await page.locator(".path-names").innerText(), /app 10\s+40.0%\s+app\/<b>saver 11\s+60.0%/);

		await viewer.press("2");
		await page.mouse.move(...(await viewer.point(page.getByRole("img", { name: /elapsed time/ }), 0.1, 0.01)));
		assert.match(await page.locator(".tooltip").innerText(), /1 s · 100.0%/);
		await viewer.press("Escape");
		assert.equal(await page.locator(".cause").count(), 0);

		const graph = (title: string) => page.locator(`.panel[aria-label="${title}"] canvas`);
		for (const [title, first] of [
			["Frame times", /^300 ms 75.0% timer app\/<b>saver/],
			["Spans by thread", /^100 ms 66.7% timer app\/<b>saver/],
		] as const) {
			await page.mouse.click(...(await viewer.point(graph(title), 0.65, 0.6)));
			await viewer.settle();
			await viewer.press("y");
			assert.match((await causes(viewer))[0] ?? "", first);
			assert.match(await page.locator(".path-names").innerText(), /^app\/<b>saver 11\s+100.0%$/m);
			assert.doesNotMatch(await page.locator(".path-names").innerText(), /app 10/);
			await viewer.press("Escape", "Escape");
		}

		await viewer.command("Thread lanes");
		const lanes = graph("Thread lanes");
		await lanes.scrollIntoViewIfNeeded();
		await viewer.drag(await viewer.point(lanes, 0.1, 0.75), await viewer.point(lanes, 0.6, 0.75));
		const plain = await viewer.picture(lanes);
		await viewer.press("y");
		assert.match((await causes(viewer)).join(), /^[\d.]+ ms 100.0% timer app\/<b>saver 11 in save → usleep$/);
		await viewer.settle();
		assert.notEqual(await viewer.picture(lanes), plain);
		await viewer.press("Escape", "Escape");

		await page.mouse.click(...(await viewer.point(lanes, 0.5, 0.25)));
		await viewer.click(page.getByRole("complementary", { name: "Event" }).getByRole("button", { name: "Why?" }));
		assert.match((await causes(viewer))[0] ?? "", /^500 ms 62.5% timer/);
	}));
