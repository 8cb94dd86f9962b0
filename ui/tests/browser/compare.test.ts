// Findings lead to their graphs, and a range or a trace is compared with another.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, program, withViewer, type Viewer } from "./harness";

/** Two quiet seconds in `draw`, and then two in which `parse` takes this much of a CPU. */
function made(name: string, pid: number, parseMs: number): string {
	const samples = Array.from({ length: 400 }, (_, at) =>
		at < 200
			? `sample ${at * 10}ms cpu=0 thread=2 weight_ns=2ms stack=app!main;app!draw`
			: `sample ${at * 10}ms cpu=0 thread=2 weight_ns=${parseMs}ms stack=app!main;app!parse`,
	);
	const head = [`process pid=${pid} name=app origin=existing`, `thread process=1 tid=${pid} name=app origin=existing`];
	return makeTrace(name, [...head, ...samples, "checkpoint 4s"].join("\n"));
}

const [earlier, later] = [made("earlier.wtr", 10, 1), made("later.wtr", 20, 10)];

let browser: Browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const differences = async (viewer: Viewer) =>
	(await viewer.page.getByRole("grid", { name: "Differences" }).locator(".rows-body [role=row]").allInnerTexts()).map(
		(row) => row.split(/\s+/).join(" "),
	);

/** What leaves the page is the comparison, not the table behind it. */
async function checkExports(viewer: Viewer) {
	const saved = readFileSync(await viewer.download(() => viewer.command("save as csv")), "utf8");
	assert.match(saved, /^process,function,before,after,change,.*\napp,parse,200000000,2000000000,1800000000,/);
	await viewer.command("copy as a wholetrace command");
	const command = `${(await viewer.clipboard()).replace("wholetrace", program)} --format csv`;
	assert.equal(execFileSync("sh", ["-c", command], { encoding: "utf8" }), saved);

	await viewer.click(viewer.page.getByRole("columnheader", { name: "Weight before" }));
	assert.match((await differences(viewer))[0] ?? "", /draw/);
	await viewer.enter("Search", "PARSE");
	await viewer.command("copy the chosen rows");
	assert.match(await viewer.clipboard(), /^process\t.*\napp\tparse\t.*\n$/);
	await viewer.press("/", "Escape");
}

test("two traces are compared by names, and then the stretch of a finding with another", () =>
	withViewer(
		browser,
		later,
		async (viewer) => {
			await viewer.click(viewer.page.getByRole("tab", { name: "Compare" }));
			assert.match((await differences(viewer))[0] ?? "", /parse 200\S* 2,000\S* \+1,800\S* \+900/);
			await checkExports(viewer);
			await viewer.click(viewer.page.getByRole("button", { name: "As a flame graph" }));
			const flame = viewer.page.getByRole("img", { name: "Differential flame graph" });
			const [x, y] = await viewer.point(flame, 0.3, 0);
			await viewer.page.mouse.move(x, y + 3.5 * 18);
			assert.match(await viewer.page.locator(".tooltip").innerText(), /parse\s+Before\s+200 ms\s+After\s+2(\.00)? s/);

			await viewer.click(viewer.page.getByRole("button", { name: "As a flame graph" }));
			await viewer.click(viewer.page.getByRole("region", { name: "Findings" }).getByText("CPU hog: app"));
			assert.match(await viewer.range(), /^(2|1\.9\d*)s\.\.(4|3\.9\d*)s$/);
			await viewer.enter("Range", "2s..4s");
			await viewer.press("b");
			await viewer.enter("Range", "0s..2s");
			const [first, second] = await differences(viewer);
			assert.match(first ?? "", /parse 2,000\S* 0\S* −2,000/);
			assert.match(second ?? "", /draw 0\S* 400/);
		},
		{ words: ["--before", earlier] },
	));
