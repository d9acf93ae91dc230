"""What the batch step and its drivers tell Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

POSTS = Counter("tingchao_posts_processed", "Posts through the batch step, repeats included")
REJECTS = Counter("tingchao_rejects", "Records set aside", ["stage"])
SKIPPED_REFERRALS = Counter("tingchao_skipped_referrals", "Batches whose claims found the claims lane full")
LAG = Gauge("tingchao_lag_posts", "Posts in the log that are not stored yet", ["lane"])
BATCH_SIZE = Histogram("tingchao_batch_posts", "Posts in a batch", buckets=(1, 4, 16, 64, 256, 1024, 4096))
BATCH_SECONDS = Histogram("tingchao_batch_seconds", "Time to analyse and store a batch")
LATENCY = Histogram(
    "tingchao_latency_seconds",
    "Time from entering the log to being stored, for the oldest post of each batch",
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300, 3600),
)
