// The graph of offsets against time, on a made-up trace: two disks, one read in order and one at random.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser, makeTrace, withViewer, type Viewer } from "./harness";

const [GIB, PAGE, MS, COUNT] = [2 ** 30, 4096, 1e6, 1000];
const FLUSH_AT = 0.9;

let browser: Browser;
let trace: string;

/** The reads take the first half of two seconds. Each disk also has a request that lies far from its file. */
function events() {
	const request = (endNs: number, fields: string) =>
		`disk_io ${endNs} duration_ns=200us queue_ns=50us is_request=1 issued=1 result=0 ${fields}`;
	const read = (disk: string, thread: number, path: string, offset: number) =>
		`op=read kind=direct disk=${disk} thread=${thread} path=${path} offset=${offset} size=${PAGE}`;
	const reads = Array.from({ length: COUNT }, (_, at) => [
		request((at + 1) * MS, read("sda", 2, "/film", 500 * GIB + at * PAGE)),
		request((at + 1) * MS, read("sdb", 3, "/table", 20 * GIB + ((at * at * 31 + at * 377) % 1009) * PAGE)),
	]);
	return [
		"process pid=10 name=player origin=existing",
		"process pid=20 name=database origin=existing",
		"thread process=1 tid=10 name=player",
		"thread process=2 tid=20 name=database",
		...reads.flat(),
		request(1500 * MS, read("sda", 2, "/index", 0)),
		request(1500 * MS, read("sdb", 3, "/index", 900 * GIB)),
		request(FLUSH_AT * 2000 * MS, "op=flush disk=sdb thread=3 size=0"),
		"checkpoint 2s",
	].join("\n");
}

before(async () => {
	trace = makeTrace("disk.wtr", events());
	browser = await launchBrowser();
});
after(() => browser.close());

async function showOffsets(viewer: Viewer) {
	await viewer.click(viewer.page.locator(".table-title", { hasText: "Disk usage" }));
	await viewer.click(viewer.page.getByRole("navigation").getByRole("button", { name: "Offsets by process" }));
	return viewer.page.getByRole("img", { name: "Offsets by process" });
}

type Graph = Awaited<ReturnType<typeof showOffsets>>;

/** How far down, from 0 to 1, each coloured pixel is in a strip between two fractions of the width. */
const inked = (graph: Graph, from: number, to: number) =>
	graph.evaluate(
		(canvas: HTMLCanvasElement, [left = 0, right = 0]) => {
			const width = Math.ceil(canvas.width * (right - left));
			const pixels = canvas.getContext("2d")?.getImageData(canvas.width * left, 0, width, canvas.height).data ?? [];
			const found = [];
			for (let at = 0; at < pixels.length; at += 4) {
				const [red = 0, green = 0, blue = 0] = pixels.slice(at, at + 3);
				if (Math.max(red, green, blue) - Math.min(red, green, blue) > 60)
					found.push({ down: Math.floor(at / 4 / width) / canvas.height, isRed: red > 2 * Math.max(green, blue) });
			}
			return found;
		},
		[from, to],
	);

const spread = (pixels: { down: number }[]) =>
	Math.max(...pixels.map(({ down }) => down)) - Math.min(...pixels.map(({ down }) => down));

test("reads in order make a rising line, and reads at random fill their disk's band", () =>
	withViewer(browser, trace, async (viewer) => {
		const graph = await showOffsets(viewer);
		const [early, late] = [await inked(graph, 0.15, 0.17), await inked(graph, 0.45, 0.47)];
		const [line, laterLine] = [early.filter(({ down }) => down > 0.5), late.filter(({ down }) => down > 0.5)];
		assert.ok(line.length && spread(line) < 0.08 && spread(laterLine) < 0.08);
		assert.ok((line[0]?.down ?? 0) - (laterLine[0]?.down ?? 0) > 0.2);
		assert.ok(spread(early.filter(({ down }) => down < 0.5)) > 0.3);
	}));

test("a flush is a red line across its own disk, and hovering tells who, what and how long", () =>
	withViewer(browser, trace, async (viewer) => {
		const graph = await showOffsets(viewer);
		const flush = await inked(graph, FLUSH_AT - 0.01, FLUSH_AT + 0.01);
		assert.ok(flush.every(({ isRed, down }) => isRed && down <= 0.51) && spread(flush) > 0.45);

		const tipAt = async (across: number, down: number) => {
			await viewer.page.mouse.move(...(await viewer.point(graph, across, down)));
			await viewer.settle();
			return viewer.page.getByRole("tooltip").innerText();
		};
		assert.match(await tipAt(FLUSH_AT, 0.25), /database.*flush.*sdb/s);
		const [point] = (await inked(graph, 0.25, 0.251)).filter(({ down }) => down > 0.5);
		const tip = await tipAt(0.25, point?.down ?? 0);
		assert.match(
			tip,
			/Duration\s+200 µs\s+Service\s+150 µs\s+Process\s+player.*Offset\s+536,87\d,\d{3},\d{3}.*\/film/s,
		);
	}));
