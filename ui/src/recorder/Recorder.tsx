// The page that `view` serves for a folder.
import { render } from "preact";
import { call } from "../api/client";
import type { Setup } from "../api/recorder";
import { Logo } from "../app/Loading";
import { palette, setTheme } from "../draw/palette";
import { Icon } from "../widgets/Icon";
import { Notices } from "../widgets/Notices";
import { recordings, saved } from "./live";
import { Planner } from "./Planner";
import { Running } from "./Running";
import { Saved } from "./Saved";

function Recorder({ setup }: { setup: Setup }) {
	const themeHint = "Switch between light and dark";
	return (
		<>
			<header class="top-bar">
				<div class="brand">
					<Logo />
					<h1>wholetrace recorder</h1>
				</div>
				<span class="grow" />
				<button
					class="tool"
					aria-label={themeHint}
					title={themeHint}
					onClick={() => setTheme(palette.value.dark ? "light" : "dark")}
				>
					<Icon name="theme" />
				</button>
			</header>
			<main class="recorder">
				<Planner firstSetup={setup} />
				<div class="boxes">
					<Running folder={setup.folder} />
					<Saved folder={setup.folder} />
				</div>
			</main>
			<Notices />
		</>
	);
}

export async function showRecorder() {
	document.title = "Recorder – wholetrace";
	render(<Recorder setup={await call("setup", {})} />, document.body);
	void recordings.run();
	void saved.run();
}
