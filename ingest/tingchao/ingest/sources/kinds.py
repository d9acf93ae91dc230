"""From a source's settings to the source, built in or from another package."""

import traceback
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Final

from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.source import Page, Source
from tingchao.ingest.sources import settings as kinds
from tingchao.ingest.sources.context import Context
from tingchao.ingest.sources.feed import FeedSource
from tingchao.ingest.sources.folder import FolderSource
from tingchao.ingest.sources.mastodon import MastodonSource
from tingchao.ingest.sources.weibo import WeiboSource
from tingchao.ingest.sources.weibo_api import WeiboApiSource

ENTRY_POINTS: Final = "tingchao.sources"


def open_source(settings: kinds.SourceSettings, context: Context) -> Source:
    match settings:
        case kinds.WeiboSettings():
            return WeiboSource(settings, context)
        case kinds.WeiboApiSettings():
            return WeiboApiSource(settings, context)
        case kinds.FeedSettings():
            return FeedSource(settings, context)
        case kinds.MastodonSettings():
            return MastodonSource(settings, context)
        case kinds.FolderSettings():
            return FolderSource(settings, context)
        case kinds.WeiboSpiderSettings():
            from tingchao.ingest.sources.weibo_spider import WeiboSpiderSource  # Kafka's client loads slowly

            return WeiboSpiderSource(settings, context)
        case kinds.PluginSettings():
            return PluginSource(settings, context)


class PluginSource:
    """Another package's source. A bug in it marks that source blind, and stops nothing else."""

    def __init__(self, settings: kinds.PluginSettings, context: Context) -> None:
        self._settings = settings
        self._context = context

    def poll(self, cursors: Mapping[str, Any]) -> Iterator[Page]:
        name = self._settings.plugin
        installed = entry_points(group=ENTRY_POINTS)
        if name not in installed.names:
            others = ", ".join(sorted(installed.names)) or "none"
            raise TingchaoError(f"no installed package offers the plugin {name!r}. Installed: {others}")
        try:
            yield from installed[name].load()(self._settings, self._context).poll(cursors)
        except TingchaoError:
            raise
        except Exception as error:
            # Not its message, which may quote a secret or a post.
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}:{place.lineno}"
            raise Outage(f"the plugin failed with {type(error).__name__} at {where}") from None
