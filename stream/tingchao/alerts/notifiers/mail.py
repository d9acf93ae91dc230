"""E-mail, always encrypted unless the server is on this machine."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import format_datetime
from urllib.parse import unquote

from tingchao.alerts.notifier import Message, Undelivered
from tingchao.alerts.notifiers.web import TIMEOUT_SECONDS
from tingchao.alerts.settings import ChannelSettings
from tingchao.core.clock import now

_PERMANENT = 500  # SMTP codes from here on


class Mail:
    def __init__(self, settings: ChannelSettings) -> None:
        self._settings = settings

    def send(self, message: Message) -> str:
        try:
            with self._connect() as server:
                self._log_in(server)
                refused = server.send_message(self._letter(message))
        except smtplib.SMTPRecipientsRefused as error:
            codes = [code for code, _ in error.recipients.values()]
            raise Undelivered(f"SMTP refused {error.recipients}", retry=min(codes) < _PERMANENT) from None
        except smtplib.SMTPResponseException as error:
            answer = f"SMTP {error.smtp_code} {error.smtp_error!r}"
            raise Undelivered(answer, retry=error.smtp_code < _PERMANENT) from None
        except OSError as error:
            raise Undelivered(f"{type(error).__name__}: {error}", retry=True) from None
        except UnicodeError:
            raise Undelivered("The mail host, user and password must be in ASCII.", retry=False) from None
        return f"SMTP accepted it, but not for {', '.join(refused)}" if refused else "SMTP accepted it"

    def _connect(self) -> smtplib.SMTP:
        address = self._settings.address
        host = address.hostname or ""
        if address.scheme == "smtps":
            context = ssl.create_default_context()
            return smtplib.SMTP_SSL(host, address.port or 465, timeout=TIMEOUT_SECONDS, context=context)
        return smtplib.SMTP(host, address.port or 587, timeout=TIMEOUT_SECONDS)

    def _log_in(self, server: smtplib.SMTP) -> None:
        settings, address = self._settings, self._settings.address
        if address.scheme == "smtp" and not settings.is_local:
            server.starttls(context=ssl.create_default_context())
        password = settings.secret.get_secret_value() if settings.secret else unquote(address.password or "")
        if password:
            server.login(unquote(address.username or "") or settings.sender or "", password)

    def _letter(self, message: Message) -> EmailMessage:
        letter = EmailMessage()
        letter["Subject"] = message.title
        letter["From"] = self._settings.sender
        letter["To"] = ", ".join(self._settings.to)
        letter["Date"] = format_datetime(now())
        letter["Message-ID"] = f"<{message.id}@tingchao.invalid>"
        letter.set_content(f"{message.body}\n{message.link}\n", cte="base64")
        return letter
