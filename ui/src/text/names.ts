// Names from a trace, made safe to show and to paste.

const MOST_SHOWN = 600;

// Control characters, line separators, and those that would reorder the text around them.
const unprintable = /[\p{Cc}\u2028\u2029\p{Bidi_Control}]/gu;

export const isUnprintable = (character: string) => character.search(unprintable) >= 0;

function escape(character: string): string {
	if (character === "\n") return "\\n";
	if (character === "\t") return "\\t";
	const code = character.charCodeAt(0);
	return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
}

export const printable = (name: string) => name.replace(unprintable, escape);

/** One line, and short enough to lay out quickly. */
export const readable = (name: string) => printable(name.length > MOST_SHOWN ? `${name.slice(0, MOST_SHOWN)}…` : name);

/** The whole name as one cell that a spreadsheet will not evaluate. */
export function pasteable(name: string): string {
	const text = printable(name);
	return /^\s*[=+\-@"]/.test(text) ? `'${text}` : text;
}

export function splitFrame(label: string): { module: string; name: string } {
	const at = label.indexOf("!");
	return at < 0 ? { module: "", name: label } : { module: label.slice(0, at), name: label.slice(at + 1) };
}

export const splitStack = (stack: string) => stack.split(";").map((frame) => frame.replaceAll("\\x3b", ";"));

export const contains = (text: string, part: string) => text.toLowerCase().includes(part.toLowerCase());

const spellings = new Map(
	["CPU", "CPUs", "PID", "TID", "ID", "IO", "OS", "Hz"].map((word) => [word.toLowerCase(), word]),
);

/** "waker_tid" is "Waker TID", and "run_ns" is "Run". */
export function columnTitle(column: string): string {
	const words = column.replace(/_ns$/, "").split("_");
	const title = words.map((word) => spellings.get(word) ?? word).join(" ");
	return title.charAt(0).toUpperCase() + title.slice(1);
}
