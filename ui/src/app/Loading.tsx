import type { Status } from "../api/types";
import { baseName } from "../state/trace";
import { readable } from "../text/names";
import { Failure } from "../widgets/Notices";

export function Logo() {
	return (
		<svg class="logo" viewBox="0 0 16 16" aria-hidden="true">
			<path fill="#3b7ddd" d="M1 11h14v4H1z" />
			<path fill="#26a69a" d="M1 6h10v4H1z" />
			<path fill="#e0a526" d="M4 1h5v4H4z" />
		</svg>
	);
}

export function Loading({ status }: { status: Status }) {
	const failed = status.state === "failed";
	const name = readable(baseName(status.file)) || "The trace";
	return (
		<main class={failed ? "loading" : "loading late"}>
			<Logo />
			<h1>{failed ? `${name} cannot be opened` : name}</h1>
			{failed ? <Failure message={status.message} /> : <progress value={status.progress} aria-label="Loading" />}
			{!failed && <p class="note">{status.message}</p>}
		</main>
	);
}
