// Choosing a profile: a built-in one, or one of a .wprp file in the folder.
import { useRef } from "preact/hooks";
import { call } from "../api/client";
import type { Setup } from "../api/recorder";
import { Failure } from "../widgets/Notices";
import { useAction } from "../widgets/useAction";
import { findProfile, ownName } from "./plan";

// As hex, it must fit in one request.
const LARGEST_FILE_BYTES = 2_000_000;

const title = (profile: string) =>
	/^[cg]pu$/.test(profile) ? profile.toUpperCase() : profile.charAt(0).toUpperCase() + profile.slice(1);

interface Props {
	setup: Setup;
	profile: string;
	onPick: (profile: string) => void;
	onSetup: (setup: Setup) => void;
}

async function adopt(file: File): Promise<Setup> {
	if (file.size > LARGEST_FILE_BYTES) throw new Error(`${file.name} is over 2 MB: copy it to the folder instead`);
	const bytes = new Uint8Array(await file.arrayBuffer());
	const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
	return call("adopt", { name: file.name, hex });
}

function FileProfiles({ setup, profile, onPick }: Props) {
	const isChosen = setup.files.some(({ profiles }) => profiles.some(({ name }) => name === profile));
	return (
		<select
			class={isChosen ? "chosen" : ""}
			aria-label="Profiles of .wprp files"
			value={isChosen ? profile : ""}
			onChange={(event) => onPick(event.currentTarget.value)}
		>
			<option value="" disabled>
				From a .wprp file
			</option>
			{setup.files.map(({ name, profiles, problem }) => (
				<optgroup key={name} label={name}>
					{problem && <option disabled>{problem}</option>}
					{profiles.map(({ name }) => (
						<option key={name} value={name}>
							{ownName(name)}
						</option>
					))}
				</optgroup>
			))}
		</select>
	);
}

export function Profiles(props: Props) {
	const { setup, profile, onPick, onSetup } = props;
	const chosen = findProfile(setup, profile);
	const [sources, unsupported] = [chosen?.sources.join(", "), chosen?.unsupported.join(", ")];
	const { failure, run } = useAction();
	const picker = useRef<HTMLInputElement>(null);
	const add = async (input: HTMLInputElement) => {
		const file = input.files?.[0];
		if (!file) return;
		const fresh = await adopt(file).finally(() => (input.value = ""));
		onSetup(fresh);
		onPick(fresh.files.find(({ name }) => name === file.name)?.profiles[0]?.name ?? profile);
	};
	return (
		<>
			<div class="profiles" role="group" aria-label="What to investigate">
				{setup.profiles.map(({ name, about }) => (
					<button key={name} type="button" title={about} aria-pressed={name === profile} onClick={() => onPick(name)}>
						{title(name)}
					</button>
				))}
				<button type="button" title="Copy a Windows profile to the folder" onClick={() => picker.current?.click()}>
					Add .wprp…
				</button>
				{setup.files.length > 0 && <FileProfiles {...props} />}
			</div>
			<input
				ref={picker}
				type="file"
				accept=".wprp"
				hidden
				onChange={({ currentTarget }) => void run("add", () => add(currentTarget))}
			/>
			{failure && <Failure message={failure} />}
			<p class="about">
				{chosen?.about}
				<small class="cut" title={sources}>
					{sources}
				</small>
				{unsupported && <small class="unsupported">No meaning on Linux: {unsupported}</small>}
			</p>
		</>
	);
}
