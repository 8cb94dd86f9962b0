// Getting root for the part that records.
import { call } from "../api/client";
import type { Recordings } from "../api/recorder";
import { shellWord } from "../text/shell";
import { Icon } from "../widgets/Icon";
import { Failure } from "../widgets/Notices";
import { Command } from "./Command";
import { useLiveAction } from "./live";

export function Access({ status, folder }: { status: Recordings; folder: string }) {
	const { doing, failure, run } = useLiveAction();
	const asking = status.access === "asking" || doing !== "";
	const hints = {
		pkexec: "Your desktop asks for the password.",
		sudo: status.has_terminal
			? "The terminal where you ran wholetrace view asks for the password."
			: "This page has no terminal, so it works only if sudo needs no password.",
	};
	const problem = failure || status.problem;
	return (
		<div class="access">
			<h3>
				<Icon name="lock" />
				Recording needs root
			</h3>
			<p>Only a small part that starts, saves and stops recordings gets it. This page never sees your password.</p>
			{status.elevators.map((name) => (
				<div key={name} class="choice">
					<button
						class="button"
						disabled={asking}
						onClick={() => void run(name, () => call("elevate", { with: name }))}
					>
						Allow with {name}
					</button>
					<span class="note">{hints[name]}</span>
				</div>
			))}
			{asking && (
				<p class="choice" role="status">
					<span class="working" />
					Waiting for your password, in a dialog or in the terminal.
				</p>
			)}
			{!asking && problem && <Failure message={problem} />}
			{status.elevators.length > 0 ? (
				<>
					<p>Or end this page with Ctrl-C, and run:</p>
					<Command parts={["sudo wholetrace view", shellWord(folder)]} label="Command for this page" />
				</>
			) : (
				<p>
					Neither sudo nor pkexec is installed. Become root in a terminal, for example with <code>su</code>, and run the
					matching command there without <code>sudo</code>. Traces that you can read still open from here.
				</p>
			)}
		</div>
	);
}
