import assert from "node:assert/strict";
import { test } from "node:test";
import { formatReading } from "../../src/text/units";

test("a reading is shown in the unit that people use", () => {
	const cases: [number, string, string][] = [
		[3 * 2 ** 30, "bytes", "3 GiB"],
		[1536, "bytes/s", "1.5 KiB/s"],
		[1.5e9, "ns/s", "150%"],
		[12_500_000, "uJ/s", "12.5 W"],
		[-600_000, "uW", "-600 mW"],
		[3.2e9, "Hz", "3.2 GHz"],
		[41_500, "millicelsius", "41.5 °C"],
		[2.5e9, "count/s", "2.5 G/s"],
		[7, "constructor", "7 constructor"],
	];
	for (const [amount, unit, shown] of cases) assert.equal(formatReading(amount, unit), shown);
});
