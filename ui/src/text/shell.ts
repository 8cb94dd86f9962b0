// Commands for the user to paste into a shell.
import { isUnprintable } from "./names";

const inHex = (text: string) =>
	Array.from(new TextEncoder().encode(text), (byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("");

/**
 * One word. A control character is spelled out, since a terminal would act on it as it is pasted, whatever the quotes.
 * Backslashes go outside the quotes, where fish reads them as the other shells do.
 */
export function shellWord(word: string): string {
	if (/^[\w./,:-][\w./,:=-]*$/.test(word)) return word;
	const quoted = Array.from(word, (character) => {
		if (character === "'" || character === "\\") return `'\\${character}'`;
		return character !== "\n" && isUnprintable(character) ? `'$'${inHex(character)}''` : character;
	});
	return `'${quoted.join("")}'`;
}

/** A path that no command takes for an option. */
export const shellPath = (path: string) => shellWord(path.startsWith("-") ? `./${path}` : path);

/** The options that have a value. */
export const shellOptions = (options: Record<string, string | null | undefined>) =>
	Object.entries(options).flatMap(([name, value]) => (value ? [`${name} ${shellWord(value)}`] : []));
