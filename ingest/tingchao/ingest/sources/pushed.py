"""Rows that another crawler sends, in place of waiting to be polled."""

from collections.abc import Iterable
from contextlib import closing

from tingchao.core.clock import now
from tingchao.core.errors import BadRecord
from tingchao.core.log import Log
from tingchao.core.receipt import Problem, Receipt
from tingchao.core.store import Store
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.identity import Identities
from tingchao.ingest.layouts import draft_of
from tingchao.ingest.times import refuse_future


def accept_rows(rows: Iterable[object], anonymiser: Anonymiser, store: Store, log: Log) -> Receipt:
    """Returns once the good rows are durable. After an `Outage`, the sender repeats them all."""
    receipt = Receipt()
    posts = []
    for number, row in enumerate(rows, 1):
        try:
            if draft := draft_of(row):
                post = anonymiser.admit(draft)
                refuse_future(post.created_at, now())
                posts.append(post)
            else:
                receipt.skipped += 1
        except BadRecord as reason:
            receipt.reject(Problem(file="request", line=number, reason=str(reason)))
    if posts:
        with closing(Identities(store.get)) as identities:
            posts = list(identities.kept_apart(posts))
        keys = list({post.key for post in posts})
        receipt.accepted = len(keys) - len(store.get(keys))
        receipt.duplicates = len(posts) - receipt.accepted
        log.append(posts)  # copies too: they may bring newer counts or the full text
    return receipt
