// What the next recording will be, and the command that does the same.
import type { Plan, Setup } from "../api/recorder";
import { shellOptions, shellWord } from "../text/shell";

export const SIZES = { ring: ["16M", "64M", "256M", "1G"], file: ["256M", "1G", "4G", "16G"] };
export const USUAL_SIZE = { ring: "64M", file: "4G" };

export type Choices = Omit<Plan, "name">;

export const usualChoices: Choices = {
	profile: "general",
	detail: "verbose",
	mode: "ring",
	size: USUAL_SIZE.ring,
	frequency: "",
	buffer: "",
	pid: "",
	shortcut: "",
};

export const findProfile = (setup: Setup, profile: string) =>
	[...setup.profiles, ...setup.files.flatMap(({ profiles }) => profiles)].find(({ name }) => name === profile);

export const takesSamples = (setup: Setup, profile: string) => findProfile(setup, profile)?.sources.includes("samples");

export const isFromFile = (profile: string) => profile.includes("!");

/** Without its file. */
export const ownName = (profile: string) => profile.slice(profile.indexOf("!") + 1);

/** A recording is named after its profile, and its traces after it. */
export function makePlan(choices: Choices, setup: Setup, takenNames: string[]): Plan {
	const stem =
		ownName(choices.profile)
			.match(/[a-z\d]+/gi)
			?.join("-")
			.slice(0, 40) ?? "profile";
	let name = stem;
	for (let number = 2; takenNames.includes(name); number++) name = `${stem}-${number}`;
	return {
		...choices,
		name,
		frequency: takesSamples(setup, choices.profile) ? choices.frequency : "",
		pid: choices.pid
			.split(/[\s,]+/)
			.filter(Boolean)
			.join(","),
		shortcut: choices.shortcut.replace(/\s/g, ""),
	};
}

/** In parts that each belong on one line. */
export function commandFor(plan: Plan, folder: string): string[] {
	const options = {
		"-p": plan.detail === "light" ? `${plan.profile}.light` : plan.profile,
		[plan.mode === "ring" ? "--ring" : "--max-size"]: plan.size,
		"-F": plan.frequency,
		"--buffer": plan.buffer,
		"--pid": plan.pid,
		"--shortcut": plan.shortcut,
		"--folder": plan.shortcut && folder,
	};
	return [
		...(plan.mode === "file" || isFromFile(plan.profile) ? [`cd ${shellWord(folder)} &&`] : []),
		`sudo wholetrace start ${plan.name}`,
		...shellOptions(options),
	];
}
