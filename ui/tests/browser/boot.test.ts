// A made-up boot opens on its phases and units.
import assert from "node:assert/strict";
import { test } from "node:test";
import { launchBrowser, makeTrace, withViewer } from "./harness";

const EVENTS = `
event 2s duration_ns=2s provider=boot name=phase subject=kernel
event 3s duration_ns=500ms provider=boot name=start subject=quick.service
event 9s duration_ns=6s provider=boot name=start subject=slow.service
event 9s duration_ns=7s provider=boot name=phase subject=services
checkpoint 10s`;

test("a boot opens on its phases, and its units are the slowest first", async (context) => {
	const browser = await launchBrowser();
	context.after(() => browser.close());
	await withViewer(browser, makeTrace("boot.wtr", EVENTS), async (viewer) => {
		assert.match((await viewer.rows().allInnerTexts()).join(" "), /kernel.*services/s);
		await viewer.click(viewer.graph(1));
		assert.deepEqual((await viewer.names()).slice(0, 1), ["slow.service"]);
	});
});
