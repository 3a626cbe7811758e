// The process that sends, so that the app need not wait. If it fails, a later launch tries again.

import { fileStore } from "./files.js";
import { report } from "./reporting.js";

await report(fileStore(process.argv[2]));
