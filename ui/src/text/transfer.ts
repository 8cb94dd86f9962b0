// Handing text and files to the user, and taking files from them.
import type { Sheet } from "../api/types";
import { notify } from "../widgets/Notices";
import { pasteable } from "./names";
import { formatExact, plural } from "./values";

export async function copyText(text: string, what: string) {
	await navigator.clipboard.writeText(text);
	notify(`Copied ${what}`);
}

/** As tab-separated lines with exact values. */
export function copyTable(heading: string[], rows: Sheet["rows"]) {
	const lines = [heading.map(pasteable), ...rows.map((row) => row.map(formatExact))];
	return copyText(lines.map((line) => `${line.join("\t")}\n`).join(""), plural(rows.length, "row"));
}

export const copySheet = ({ columns, rows }: Sheet) =>
	copyTable(
		columns.map(({ name }) => name),
		rows,
	);

export function saveFile(name: string, content: Blob) {
	const href = URL.createObjectURL(content);
	Object.assign(document.createElement("a"), { href, download: name }).click();
	setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function chooseFile(accept: string): Promise<File | undefined> {
	const input = Object.assign(document.createElement("input"), { type: "file", accept });
	return new Promise((resolve) => {
		input.onchange = input.oncancel = () => resolve(input.files?.[0]);
		input.click();
	});
}

/** Windows programs may save text as UTF-16, which they mark. */
export async function readText(file: File): Promise<string> {
	const bytes = new Uint8Array(await file.arrayBuffer());
	return new TextDecoder(bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8").decode(bytes);
}
