"""A `command` provider that saves each prompt as a file, and waits for the reply's file.

    [providers.files]
    kind = "command"
    family = "any-name"
    command = ["python3", "scripts/trials/file_provider.py", "FOLDER"]
    timeout_seconds = 3600

The prompts are FOLDER/1.prompt.md, 2.prompt.md and so on. Whoever answers writes 1.reply.md in one go.
"""

import itertools
import sys
import time
from pathlib import Path


def save(folder: Path, prompt: bytes) -> int:
    """Take the first free number, even if another call is doing the same."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        try:
            with (folder / f"{number}.prompt.md").open("xb") as file:
                file.write(prompt)
        except FileExistsError:
            continue
        break
    return number


def main() -> None:
    folder = Path(sys.argv[1])
    reply = folder / f"{save(folder, sys.stdin.buffer.read())}.reply.md"
    while not (reply.exists() and reply.stat().st_size):
        time.sleep(0.5)
    sys.stdout.buffer.write(reply.read_bytes())


if __name__ == "__main__":
    main()
