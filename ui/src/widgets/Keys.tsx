const symbols: Record<string, string> = {
	ArrowLeft: "←",
	ArrowRight: "→",
	ArrowUp: "↑",
	ArrowDown: "↓",
	Escape: "Esc",
};

/** "Ctrl+Shift+Z" as its keys. The last may be "+" itself. */
export const keyCaps = (keys: string) => keys.split(/\+(?=.)/).map((key) => symbols[key] ?? key);

export function Keys({ keys }: { keys: string }) {
	return (
		<span class="keys" aria-hidden="true">
			{keyCaps(keys).map((key) => (
				<kbd>{key}</kbd>
			))}
		</span>
	);
}
