// Graphs of readings, which hold until the next one.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, withViewer, type Viewer } from "./harness";

const trace = makeTrace(
	"levels.wtr",
	[
		"process pid=10 name=app origin=existing",
		"counter 0 name=process.resident value=1048576 unit=bytes process=1",
		"counter 0 name=temperature.cpu value=41500 unit=millicelsius",
		"counter 1s name=process.resident value=3145728 unit=bytes process=1",
		"tally 2s interval_ns=1s name=energy.package-0 value=12500000 change=12500000 unit=uJ",
		"checkpoint 2s",
	].join("\n"),
);

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

async function tipAt(viewer: Viewer, title: string, across: number) {
	await viewer.click(viewer.page.getByRole("navigation").getByRole("button", { name: title, exact: true }));
	await viewer.page.mouse.move(
		...(await viewer.point(viewer.page.locator(`.panel[aria-label="${title}"] canvas`), across)),
	);
	return viewer.page.locator(".tooltip").innerText();
}

test("a reading holds until the next, in its own unit, and a total is a rate", () =>
	withViewer(browser, trace, async (viewer) => {
		const counters = viewer.page.getByRole("navigation").getByRole("region", { name: "Counters" });
		await viewer.click(counters.locator(".table-title"));
		assert.match(await tipAt(viewer, "Resident size by process", 0.4), /app · 10\s+1 MiB/);
		assert.match(await tipAt(viewer, "Resident size by process", 0.9), /app · 10\s+3 MiB/);
		assert.match(await tipAt(viewer, "Temperature", 0.9), /41\.5 °C/);
		assert.match(await tipAt(viewer, "Processor power", 0.7), /12\.5 W/);
	}));
