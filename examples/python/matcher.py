"""A matcher for wattmatch: one `find` loop for each pattern."""

import struct
import sys
from array import array

requests, replies = sys.stdin.buffer, sys.stdout.buffer


def reply(line: str, data: bytes = b"") -> None:
    replies.write(line.encode() + b"\n" + data)
    replies.flush()


def search(patterns: list[tuple[bytes, bool]], text: bytes, ends: list[int], batch: int) -> None:
    """Reports every match that lies within one block of `text`."""
    lower = text.lower()
    found = array("I")
    for number, (pattern, nocase) in enumerate(patterns):
        find = lower.find if nocase else text.find
        for start, end in zip([0, *ends], ends):
            while (at := find(pattern, start, end)) >= 0:
                found.extend((number, at + len(pattern)))
                start = at + 1
        if len(found) >= 2 * batch or number == len(patterns) - 1:
            reply(f"matches {len(found) // 2}", found.tobytes())
            del found[:]


def main() -> None:
    parameters = dict(word.split("=", 1) for word in sys.argv[1:])
    patterns: list[tuple[bytes, bool]] = []
    text = b""
    ends: list[int] = []
    reply("ok")
    for line in requests:
        request, *numbers = line.split()
        if request == b"patterns":
            for _ in range(int(numbers[0])):
                length, nocase = map(int, requests.readline().split())
                patterns.append((requests.read(length), bool(nocase)))
        elif request == b"load":
            length, blocks = map(int, numbers)
            text = requests.read(length)
            ends = list(struct.unpack(f"{blocks}I", requests.read(4 * blocks)))
        elif request == b"match":
            search(patterns, text, ends, int(parameters["batch"]))
        reply("ok")


if __name__ == "__main__":
    main()
