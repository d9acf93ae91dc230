"""How Kafka is reached, and what its failures mean."""

import logging
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import errors

from tingchao.core.errors import Outage, TingchaoError
from tingchao.stream.settings import KafkaSettings


class _LastRefusal(logging.Handler):
    """kafka-python raises a time-out for a wrong password or certificate, and tells only its log why."""

    _last: tuple[float, Exception | None] = (0, None)

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection"):
            for part in record.args or ():
                # The deadline may cut the last attempt short, which must not hide why the others failed.
                if isinstance(part, Exception) and not isinstance(part, errors.KafkaTimeoutError):
                    self._last = (time.monotonic(), part)

    def since(self, moment: float) -> Exception | None:
        at, cause = self._last
        return cause if at >= moment else None


_last_refusal = _LastRefusal()
logging.getLogger("kafka").addHandler(_last_refusal)


def tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    """Checks the broker's certificate and name."""
    if not settings.uses_tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except ssl.SSLError as error:
        raise TingchaoError(
            f"Cannot read Kafka's certificates ({error.reason}). "
            "kafka.ca_file, cert_file and key_file take PEM files with no passphrase."
        ) from error
    return context


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """What kafka-python's producer, consumer and admin client all take."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.servers,
        "client_id": "tingchao",
        "security_protocol": "SSL" if settings.uses_tls else "PLAINTEXT",
        "ssl_context": tls_context(settings),
        "bootstrap_timeout_ms": timeout_ms(settings) // 3,
        "request_timeout_ms": timeout_ms(settings) // 2,
        "reconnect_backoff_max_ms": 2000,
    }
    if settings.password:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.username,
            "sasl_plain_password": settings.password.get_secret_value(),
        }
    return options


def timeout_ms(settings: KafkaSettings) -> int:
    return int(settings.timeout_seconds * 1000)


@contextmanager
def reaching(settings: KafkaSettings) -> Iterator[None]:
    """Raises `Outage` for what may pass, and `TingchaoError` for what the operator must mend."""
    began = time.monotonic()
    try:
        yield
    except errors.KafkaError as error:
        cause = (_last_refusal.since(began) if "bootstrap" in str(error) else None) or error
        where = f"Kafka at {settings.bootstrap_servers}"
        # Over TLS, a refused login looks like any other hang-up, so it cannot be taken as final.
        hung_up = cause is not error and "socket disconnected" in str(cause)
        if hung_up or isinstance(cause, errors.SaslAuthenticationFailedError):
            raise Outage(
                f"{where} hangs up, as it does at a wrong login. "
                "Check kafka.username, password, sasl_mechanism and tls."
            ) from error
        if "CERTIFICATE_VERIFY_FAILED" in str(cause):
            raise TingchaoError(
                f"{where} has a certificate that is not trusted for that name. Check kafka.ca_file."
            ) from error
        if error.retriable or isinstance(error, errors.KafkaTimeoutError):
            raise Outage(
                f"{where} does not answer ({type(cause).__name__}). "
                "Check that it runs, and kafka.bootstrap_servers and tls."
            ) from error
        raise TingchaoError(
            f"{where} refuses ({type(error).__name__}). "
            f"Check the limits and rights of the topics and groups named {settings.prefix}-*."
        ) from error
