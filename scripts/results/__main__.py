"""Splices the figures of results/recorded into the README and docs/results.md.

    python3 scripts/results [--check]

A passage stands between `<!-- results: NAME -->` and `<!-- end -->`, and the function NAME of cpu.py,
gpu.py or jobs.py writes it. With --check nothing is written, and the exit status is 1 if a page has
drifted. It is also 1 if no passage quotes some record. WATTMATCH names the program.
"""

import argparse
import difflib
import re
import sys

import cpu
import gpu
import jobs
from records import RECORDED, ROOT, Records

PASSAGE = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
PASSAGES = {write.__name__: write for module in (cpu, gpu, jobs) for write in module.PASSAGES}
# Each page, and whether its passages say where they come from.
PAGES = {"README.md": False, "docs/results.md": True}


def spliced(text: str, with_notes: bool, quoted: set[str]) -> str:
    def replace(match: re.Match[str]) -> str:
        records = Records()
        passage = PASSAGES[match[2]](records)
        quoted.update(records.runs)
        note = f"\n\n{records.note()}" if with_notes else ""
        return f"{match[1]}\n{passage}{note}\n\n{match[3]}"

    return PASSAGE.sub(replace, text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/results", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail on drift")
    check = parser.parse_args().check
    quoted: set[str] = set()
    faults: list[str] = []
    for page, with_notes in PAGES.items():
        old = (ROOT / page).read_text(encoding="utf-8")
        new = spliced(old, with_notes, quoted)
        if old != new and check:
            changes = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm="")
            faults += [f"{page} differs from the records; run python3 scripts/results", *changes]
        elif old != new:
            (ROOT / page).write_text(new, encoding="utf-8")
    recorded = {str(path.parent.relative_to(RECORDED)) for path in RECORDED.glob("*/*/run.json")}
    faults += [f"no page quotes {run}; quote it or remove it" for run in sorted(recorded - quoted)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


sys.exit(main())
