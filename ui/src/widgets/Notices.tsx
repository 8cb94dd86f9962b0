// Short messages in a corner. News fades; a failure stays until it is dismissed or replaced.
import { signal } from "@preact/signals";
import { printable } from "../text/names";
import { Icon } from "./Icon";

const NEWS_MS = 2500;

const shown = signal<{ text: string; failure: boolean } | null>(null);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export function notify(text: string) {
	const notice = { text, failure: false };
	shown.value = notice;
	setTimeout(() => {
		if (shown.value === notice) shown.value = null;
	}, NEWS_MS);
}

export function notifyFailure(error: unknown) {
	if (error instanceof DOMException && error.name === "AbortError") return;
	shown.value = { text: messageOf(error), failure: true };
}

export function Notices() {
	const notice = shown.value;
	if (!notice) return null;
	return (
		<div class={notice.failure ? "notice failure" : "notice"} role={notice.failure ? "alert" : "status"}>
			<Icon name={notice.failure ? "warn" : "check"} />
			<span>{printable(notice.text)}</span>
			{notice.failure && (
				<button class="tool" aria-label="Dismiss" onClick={() => (shown.value = null)}>
					<Icon name="close" />
				</button>
			)}
		</div>
	);
}

/** A failure in the place of the thing that failed. */
export function Failure({ message }: { message: string }) {
	return (
		<div class="failed" role="alert">
			<Icon name="warn" />
			<span>{printable(message)}</span>
		</div>
	);
}
