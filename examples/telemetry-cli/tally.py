"""Count the lines or words of standard input. README.md says how to make `telemetry`."""

import sys

import telemetry

telemetry.start()

match sys.argv[1:]:
    case ["lines" | "words" as unit]:
        text = sys.stdin.read()
        print(len(text.splitlines() if unit == "lines" else text.split()))
        telemetry.add("units", unit)
        telemetry.add("runs", 1)
        telemetry.set("system", sys.platform)
    case ["telemetry", "on" | "off" as choice]:
        telemetry.consent(choice == "on")
    case ["telemetry", "show"]:
        print(telemetry.preview())
    case ["telemetry", "send"]:
        print("Sent." if telemetry.flush() else "Not sent.")
    case _:
        sys.exit("Usage: tally.py lines | words | telemetry on|off|show|send")
