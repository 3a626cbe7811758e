// Count the lines or words of standard input. README.md says how to make `telemetry`.

import { text } from "node:stream/consumers";
import * as telemetry from "./telemetry/index.js";

telemetry.start();

const command = process.argv.slice(2).join(" ");
if (command === "lines" || command === "words") {
  const input = await text(process.stdin);
  console.log(input.match(command === "lines" ? /\n/g : /\S+/g)?.length ?? 0);
  telemetry.add("units", command);
  telemetry.add("runs", 1);
  telemetry.set("system", process.platform);
} else if (command === "telemetry on" || command === "telemetry off") {
  await telemetry.consent(command === "telemetry on");
} else if (command === "telemetry show") {
  console.log(await telemetry.preview());
} else if (command === "telemetry send") {
  console.log((await telemetry.flush()) ? "Sent." : "Not sent.");
} else {
  console.error("Usage: tally.mjs lines | words | telemetry on|off|show|send");
  process.exitCode = 1;
}
