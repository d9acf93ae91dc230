"""`tingchao import` as a whole process, against the yardstick on the same posts in the same run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def start(home: Path, *arguments: object) -> subprocess.Popen[str]:
    """A command on an embedded installation, whatever servers the environment names."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TINGCHAO_")}
    home.mkdir(exist_ok=True)
    return subprocess.Popen(
        [sys.executable, "-m", "tingchao.cli", *map(str, arguments)],
        env=env | {"TINGCHAO_HOME": str(home)},
        cwd=home,
        stdout=subprocess.PIPE,
        text=True,
    )


def tingchao(home: Path, *arguments: object) -> Usage:
    """Run a command, timed from the start of its process to its exit."""
    started = time.perf_counter()
    with start(home, *arguments) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, resources = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"tingchao {arguments[0]} failed")
    return Usage(time.perf_counter() - started, resources.ru_maxrss / 1024, output)


def write_copies(source: Path, copies: int, target: Path) -> None:
    """Each copy has its own id and text, so that neither merging nor a cache can skip work."""
    with target.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            for row in map(json.loads, source.read_bytes().splitlines()):
                if copy:
                    row |= {"id": f"{row['id']}-{copy}", "text": f"{copy} {row['text']}"}
                print(json.dumps(row, ensure_ascii=False), file=file)


def import_once(posts: Path, copies: int) -> tuple[int, Usage]:
    with tempfile.TemporaryDirectory() as scratch:
        write_copies(posts, copies, rows := Path(scratch, "posts.jsonl"))
        usage = tingchao(Path(scratch, "home"), "import", rows, "--json")
    return json.loads(usage.output)["accepted"], usage


def three_pipelines(texts: Sequence[str]) -> float:
    """What a user would otherwise write: one `transformers` pipeline a task. Returns posts a second."""
    import transformers

    from benchmarks import yardstick

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    pipelines = [
        transformers.pipeline("text-classification", yardstick.ENCODER, device="cpu") for _ in range(3)
    ]
    started = time.perf_counter()
    for pipeline in pipelines:
        pipeline(list(texts), truncation=True, max_length=yardstick.LONGEST)
    return len(texts) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="native JSON Lines")
    parser.add_argument("--copies", type=int, default=1, help="import this many times the rows")
    parser.add_argument("--sample", type=int, default=3000, help="posts for the yardstick, evenly spread")
    parser.add_argument("--pipelines", action="store_true", help="also time three transformers pipelines")
    options = parser.parse_args()
    # First, because a child's peak memory counts that of the process that started it.
    imports = [import_once(path, options.copies) for path in options.files]

    from benchmarks import yardstick

    for path, (posts, usage) in zip(options.files, imports, strict=True):
        texts = [json.loads(line)["text"] for line in path.read_bytes().splitlines()]
        sample = texts[:: max(1, len(texts) // options.sample)]
        rate = posts / usage.seconds
        base = yardstick.posts_per_second(sample, platformdirs.user_cache_path("tingchao"))
        print(f"{path.name}: {posts:,} posts in {usage.seconds:.1f} s, peak {usage.megabytes:.0f} MB")
        print(f"  import {rate:,.0f} posts/s, yardstick {base:,.0f} posts/s: {rate / base:.1f}x")
        if options.pipelines:
            base = three_pipelines(sample[::20])
            print(f"  three pipelines {base:.1f} posts/s: {rate / base:.0f}x")


if __name__ == "__main__":
    main()
