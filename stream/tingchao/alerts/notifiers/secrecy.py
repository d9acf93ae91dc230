"""Keeps a channel's secrets out of its answers, which are logged and stored.

Error pages often repeat the request, in part or whole, and escaped in any way.
"""

import base64
import re
from urllib.parse import unquote

from tingchao.alerts.settings import ChannelSettings

_HIDDEN = "***"
_RUN = re.compile(r"[^\W_]+")  # letters and digits come through every kind of escaping unchanged
_SHORTEST_TELLING_RUN = 4
_SHORTEST_TOKEN_IN_A_HOST = 12
# The vendors' own paths are no secret, and their messages use these words.
_PUBLIC_WORDS = frozenset("robot send open apis hook hooks webhook services access token".split())  # noqa: SIM905


class Secrets:
    def __init__(self, settings: ChannelSettings) -> None:
        address = settings.address
        values = [*address.path.split("/"), *(pair.split("=", 1)[-1] for pair in address.query.split("&"))]
        values += re.findall(rf"\w{{{_SHORTEST_TOKEN_IN_A_HOST},}}", address.hostname or "")
        if address.username or address.password:
            login = f"{address.username or ''}:{address.password or ''}"
            values += [*login.split(":", 1), base64.b64encode(unquote(login).encode()).decode()]
        if settings.secret:
            values.append(settings.secret.get_secret_value())
        spellings = {spelling.lower() for value in values for spelling in (value, unquote(value))}
        self._values = sorted(spellings - _PUBLIC_WORDS - {""}, key=len, reverse=True)
        runs = {run for value in self._values for run in _RUN.findall(value)} - _PUBLIC_WORDS
        self._runs = [run for run in runs if len(run) >= _SHORTEST_TELLING_RUN]

    def removed_from(self, text: str) -> str:
        for value in self._values:
            text = re.sub(rf"(?<=[/=:]){re.escape(value)}(?!\w)", _HIDDEN, text, flags=re.IGNORECASE)
        return _RUN.sub(lambda run: _HIDDEN if self._tells(run[0].lower()) else run[0], text)

    def _tells(self, run: str) -> bool:
        return len(run) >= _SHORTEST_TELLING_RUN and any(own in run or run in own for own in self._runs)
