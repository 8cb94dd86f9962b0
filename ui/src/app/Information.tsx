// What the trace is, what it lacks, and how to get that next time.
import type { Information, Sheet, Value } from "../api/types";
import { SheetGrid } from "../detail/SheetGrid";
import { hasLosses, information, troublesOf } from "../state/information";
import { trace } from "../state/trace";
import { columnTitle, readable } from "../text/names";
import { shellPath } from "../text/shell";
import { formatValue } from "../text/values";
import { Icon } from "../widgets/Icon";
import { Failure } from "../widgets/Notices";
import { ROW_PX } from "../widgets/VirtualRows";

const MOST_ROWS = 10;

function SmallGrid({ label, sheet }: { label: string; sheet: Sheet }) {
	return (
		<div class="grid-frame boxed" style={{ height: (Math.min(sheet.rows.length, MOST_ROWS) + 2) * ROW_PX }}>
			<SheetGrid label={label} sheet={sheet} />
		</div>
	);
}

function AllWell({ children }: { children: string }) {
	return (
		<p class="verdict good">
			<Icon name="check" /> {children}
		</p>
	);
}

function Losses(about: Information) {
	const { warnings, losses } = about;
	const { dropped, damaged } = troublesOf(about);
	if (!warnings.length && !losses.rows.length) return <AllWell>Nothing was lost, and the file is whole.</AllWell>;
	return (
		<>
			{warnings.map((warning) => (
				<p class="verdict warned">
					<Icon name="warn" /> {readable(warning.charAt(0).toUpperCase() + warning.slice(1))}.
				</p>
			))}
			{losses.rows.length > 0 && <SmallGrid label="Losses" sheet={losses} />}
			<h3>How to mend it</h3>
			{damaged && (
				<p>
					Every intact part is shown. If the file was copied, copy it again; otherwise record again, and let the
					recorder finish saving.
				</p>
			)}
			{(dropped || (!damaged && losses.row_count > 0)) && (
				<p>
					Record again with a larger buffer (<code>--buffer 64M</code>), fewer samples (<code>-F 250</code>), fewer
					stacks (<code>--stacks samples</code>), or only your program (<code>--only</code>).
				</p>
			)}
			{!hasLosses(about) && <p>No option changes this. What is missing shows as –, and is left out of sums.</p>}
		</>
	);
}

function Symbols({ missing_symbols: missing }: Information) {
	if (!missing.length) return <AllWell>Every module has its function names.</AllWell>;
	const columns = [
		["Module", "text"],
		["Samples", "count"],
		["Names", "text"],
		["Path", "text"],
		["Build ID", "text"],
	] as const;
	const sheet = {
		columns: columns.map(([name, type]) => ({ name, type })),
		rows: missing.map((row) => [
			row.module,
			row.samples,
			row.symbols === "exports" ? "exported only" : row.symbols,
			row.path,
			row.build_id,
		]),
		row_count: missing.length,
	};
	const windows = missing.some((row) => row.build_id?.includes("/"));
	const view = `wholetrace view ${shellPath(trace.file)}`;
	return (
		<>
			<p>These modules have no function names, or only the exported ones. Their other code shows as module+0x…</p>
			<SmallGrid label="Missing symbols" sheet={sheet} />
			<h3>How to mend it</h3>
			<p>There is no need to record again, since files are matched by build id.</p>
			<ul>
				<li>
					For your own programs, name a folder that holds their {windows ? "PDBs" : "unstripped builds or debug files"}:
					<pre>{view} --symbols FOLDER</pre>
				</li>
				{windows ? (
					<li>
						For those of Windows, name its symbol server:
						<pre>{view} --symbols 'srv*https://msdl.microsoft.com/download/symbols'</pre>
					</li>
				) : (
					<li>
						For a distribution's, install their debug packages (<code>libc6-dbg</code>, <code>*-dbgsym</code>) and give{" "}
						<code>--symbols /usr/lib/debug</code>, or name its debuginfod server:
						<pre>DEBUGINFOD_URLS=https://debuginfod.debian.net {view}</pre>
					</li>
				)}
			</ul>
		</>
	);
}

/** "memory_bytes" is "Memory". What follows a dot is the name of something, as in "disk.vda", and stays as it is. */
function factTitle(name: string): string {
	const [kind = "", ...rest] = name.split(".");
	return readable(`${columnTitle(kind.replace(/_bytes$/, ""))} ${rest.join(".")}`.trim());
}

/** An importer's warnings stand with the losses. */
const isListed = ({ name, value }: Information["facts"][number]) =>
	value !== null && !name.startsWith("import_warning");

function formatFact(name: string, value: Value): string {
	if (name === "finished") return value ? "yes" : "no";
	if (name.endsWith("_ns")) return formatValue(value, "duration");
	if (name === "sources" || name === "stacks") return formatValue(value, "text").replaceAll(",", ", ");
	return formatValue(value, /(size|_bytes)$/.test(name) ? "size" : name.endsWith("pid") ? "number" : "count");
}

export function InformationPage() {
	const { reply, error } = information.value;
	if (!reply)
		return <main class="information">{error ? <Failure message={error} /> : <p class="empty late">Reading…</p>}</main>;
	return (
		<main class="information" tabIndex={0} aria-label="Trace information">
			<section>
				<h2>The recording</h2>
				<dl>
					{reply.facts.filter(isListed).map(({ name, value }) => (
						<div>
							<dt>{factTitle(name)}</dt>
							<dd>{formatFact(name, value)}</dd>
						</div>
					))}
				</dl>
			</section>
			<div>
				<section aria-label="Losses">
					<h2>Losses</h2>
					<Losses {...reply} />
				</section>
				<section aria-label="Symbols">
					<h2>Symbols</h2>
					<Symbols {...reply} />
				</section>
			</div>
		</main>
	);
}
