"""How fast files become posts, and in how much memory: reading and cleaning alone, with no model or store.

    python ops/benchmarks/reading.py --rows 1000000 [--texts posts.jsonl] [LAYOUT ...]

Each file is written to a temporary folder and read by a fresh process, on one core.
"""

import argparse
import csv
import gzip
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from itertools import chain, cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from tingchao.core.clock import BEIJING
from tingchao.core.receipt import Receipt
from tingchao.ingest.importer import read_posts

Rows = Iterator[dict[str, Any]]

_TEXTS = (
    '#夜市搬迁# 摊主说"先试三个月", 我看行\n明晚去新址转转🍢',
    "别拿性别说事//@半糖不加冰:女的懂什么规划//@橡皮鸭船长:方案是她画的",
    "回复@虚构路人:说方案就说方案，别骂人",
    "牌子上写着&quot;免费停车&quot;，出门收了五块",
    "把三次听证会的记录整理了一遍，第一条是排烟管道的走向，第二条是垃圾清运 ...全文",
    "楼上终于能开窗了[鼓掌]",
)


def native(posts: Rows) -> Rows:
    return (post | {"created_at": post["created_at"].isoformat(), "topic": "夜市搬迁"} for post in posts)


def weibo_crawler(posts: Rows) -> Rows:
    for post in posts:
        written = f"{post['created_at']:%Y-%m-%d %H:%M:%S}"
        yield {
            "id": f"{post['id']}\t",
            "bid": "X00gf00TM",
            "正文": post["text"],
            **dict.fromkeys(("头条文章url", "原始图片url", "视频url", "Live Photo视频url", "位置"), ""),
            "日期": written.replace(" ", "T"),
            "工具": "iPhone客户端",
            "点赞数": 3,
            "评论数": 2,
            "转发数": 1,
            "话题": "",
            "@用户": "",
            "完整日期": written,
            "是否编辑过": False,
            "编辑次数": 0,
            "是否原创": True,
        }


def resaved(posts: Rows) -> Rows:
    for post in posts:
        at = post["created_at"]
        written = f"{at.year}/{at.month}/{at.day} {at.hour}:{at:%M}"
        yield {
            "微博id": post["id"],
            "用户昵称": post["author"],
            "内容": post["text"],
            "发布时间": written,
            "点赞数": "1.2万",
        }


def media_crawler(posts: Rows) -> Rows:
    for post in posts:
        yield {
            "note_id": post["id"],
            "content": post["text"],
            "create_time": int(post["created_at"].timestamp()),
            "create_date_time": str(post["created_at"]),
            "last_modify_ts": 1787191200000,
            "liked_count": "7",
            "comments_count": "3",
            "shared_count": "100万+",
            "note_url": f"https://m.weibo.cn/detail/{post['id']}",
            "creator_hash": post["author"],
            "nickname": "虚***0",
            "source_keyword": "夜市搬迁",
        }


def html(posts: Rows) -> Rows:
    markup = (
        "<a href='/n/某人'>@某人</a> {}<span class='url-icon'><img alt=[微笑] src='e.png' /></span><br />完"
    )
    return (post | {"text": markup.format(post["text"])} for post in native(posts))


LAYOUTS: dict[str, Callable[[Rows], Rows]] = {
    "native.jsonl": native,
    "native.csv": native,
    "native.jsonl.gz": native,
    "native.xlsx": native,
    "html.jsonl": html,
    "weibo-crawler.csv": weibo_crawler,
    "resaved-by-excel.csv": resaved,
    "MediaCrawler.jsonl": media_crawler,
    "MediaCrawler.json": media_crawler,
}


def invented_posts(count: int, texts: list[str]) -> Rows:
    start = datetime(2026, 3, 14, tzinfo=BEIJING)
    for number, text in enumerate(islice(cycle(texts), count)):
        yield {
            "id": str(5_900_010_070_003_458 + 7_001 * number),
            "created_at": start + timedelta(seconds=number),
            "text": text,
            "author": str(9_900_000_000 + number % 50_000),
        }


def write(path: Path, count: int, texts: list[str]) -> None:
    rows = LAYOUTS[path.name](invented_posts(count, texts))
    if path.suffix in (".csv", ".xlsx"):
        first = next(rows)
        _write_table(path, chain([list(first)], (list(row.values()) for row in chain([first], rows))))
        return
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as file:
        if path.suffix == ".json":
            file.writelines(f"{',' if n else '['}{json.dumps(row, indent=4)}" for n, row in enumerate(rows))
            file.write("]")
        else:
            file.writelines(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)


def _write_table(path: Path, lines: Iterator[list[Any]]) -> None:
    if path.suffix == ".csv":
        with path.open("w", encoding="gb18030" if "excel" in path.name else "utf-8-sig", newline="") as file:
            csv.writer(file).writerows(lines)
        return
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "strings_to_urls": False}) as workbook:
        sheet = workbook.add_worksheet()
        for number, cells in enumerate(lines):
            sheet.write_row(number, 0, cells)


def measure(path: Path) -> tuple[int, float, float, float]:
    """Posts read, wall seconds, processor seconds and peak megabytes."""
    wall, processor = time.perf_counter(), time.process_time()
    count = sum(1 for _ in read_posts([path], b"benchmark", Receipt()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return count, time.perf_counter() - wall, time.process_time() - processor, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("layouts", nargs="*", metavar="LAYOUT", help=", ".join(LAYOUTS))
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--texts", type=Path, help="JSON Lines whose texts replace the invented ones")
    arguments = parser.parse_args()
    texts = list(_TEXTS)
    if arguments.texts:
        texts = [json.loads(line)["text"] for line in arguments.texts.read_bytes().splitlines()]
    print(f"{'file':22}{'rows':>11}{'rows/s':>10}{'per CPU s':>11}{'peak MB':>9}")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name in arguments.layouts or LAYOUTS:
            with tempfile.TemporaryDirectory() as folder:
                fresh.submit(write, path := Path(folder, name), arguments.rows, texts).result()
                count, wall, processor, peak = fresh.submit(measure, path).result()
            if count != arguments.rows:
                sys.exit(f"{name} gave {count:,} posts of {arguments.rows:,}")
            print(
                f"{name:22}{count:11,}{count / wall:10,.0f}{count / processor:11,.0f}{peak:9.0f}", flush=True
            )


if __name__ == "__main__":
    main()
