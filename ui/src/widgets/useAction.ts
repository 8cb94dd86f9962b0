import { useState } from "preact/hooks";
import { messageOf } from "./Notices";

/** Runs one job at a time, and keeps why the last one failed. `after` follows each. */
export function useAction(after?: () => Promise<unknown>) {
	const [doing, setDoing] = useState("");
	const [failure, setFailure] = useState("");
	async function run(what: string, job: () => Promise<unknown>): Promise<boolean> {
		if (doing) return false;
		setDoing(what);
		setFailure("");
		const done = await job().then(
			() => true,
			(error: unknown) => (setFailure(messageOf(error)), false),
		);
		await after?.();
		setDoing("");
		return done;
	}
	return { doing, failure, run };
}
