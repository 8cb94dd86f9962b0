// WPA's profiles as views, from the command line and from the page.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, withViewer } from "./harness";

const profile = (name: string) =>
	fileURLToPath(new URL(`../../../../shared/data/profiles/${name}.wpaProfile`, import.meta.url));

const trace = makeTrace(
	"wpa.wtr",
	[
		"process pid=10 name=app origin=existing",
		"thread process=1 tid=10 name=app origin=existing",
		"thread_state cpu=0 thread=2 state=running",
		"switch 100ms cpu=0 prev=2 next=1 state=sleeping stack=app!main;app!lock",
		"wakeup 300ms cpu=0 wakee=2 thread=1 context=timer",
		"switch 350ms cpu=0 prev=1 next=2 state=ready",
		"sample 400ms cpu=0 thread=2 weight_ns=50ms stack=app!main;libc.so.6!malloc",
		"heap_change 10ms thread=2 op=malloc address=0x100 size=2048 stack=app!main;app!leak",
		"checkpoint 1s",
	].join("\n"),
);

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const skip = !existsSync(profile("mso-CPU")) && process.env.CI !== "true" && "there is no ../shared/data";

test("a profile's views open, and what is left out is named", { skip }, () =>
	withViewer(
		browser,
		trace,
		async (viewer) => {
			assert.match(await viewer.page.locator(".notice").innerText(), /UI Delays/);
			await viewer.click(viewer.page.getByRole("button", { name: "Dismiss" }));
			assert.match(await viewer.headings(), /^process pid stack waker_process .*max\(wait_ns\) count\(waker_kind\)/);
			assert.equal((await viewer.figures(viewer.row("app")))["sum(wait_ns)"], "200000000");

			await viewer.click(viewer.page.getByRole("tab", { name: "CPU Samples" }));
			assert.equal((await viewer.figures(viewer.row("app")))["sum(weight_ns)"], "50000000");

			await viewer.openView(profile("mso-Heap"));
			await viewer.page.locator(".notice", { hasText: "Count (Peak)" }).waitFor();
			await viewer.settle();
			assert.match(await viewer.headings(), /^process pid class stack /);
			assert.equal((await viewer.figures(viewer.row("app")))["peak(size)"], "2048");
			assert.equal(await viewer.page.locator(".failed").count(), 0);
		},
		{ words: ["--profile", profile("mso-CPU")] },
	),
);
