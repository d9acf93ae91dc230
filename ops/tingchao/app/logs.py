"""What a process logs."""

import logging


def configure_logging(verbose: bool) -> None:
    # Libraries stay at WARNING: below it, HTTP clients log URLs, and a webhook's URL is a secret.
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("tingchao").setLevel(logging.DEBUG if verbose else logging.INFO)
    # kafka-python logs many lines a second while a broker is away. Raising its level would also hide
    # them from `stream.kafka.connection`, which reads the cause of a refused login there.
    logging.getLogger("kafka").propagate = False
