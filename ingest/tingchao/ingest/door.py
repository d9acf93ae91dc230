"""What a source hands in, before it is made anonymous. Plugins import it from this path."""

from collections.abc import Sequence
from dataclasses import dataclass

from tingchao.core.post import Kind, Precision


@dataclass(slots=True, kw_only=True)
class Draft:
    """A post as its source spells it. Fields typed `object` take whatever a file or a server held."""

    id: object
    created_at: object
    text: object
    platform: object = None  # Weibo, where none is given
    author: object = None  # a uid where there is one, otherwise a name
    topics: Sequence[object] = ()  # besides its hashtags
    parent_id: object = None
    conversation: object = None
    likes: object = None
    reposts: object = None
    comments: object = None
    crawled_at: object = None
    # Each of these three is worked out from the other fields unless the source knows it.
    kind: Kind | None = None
    precision: Precision | None = None
    truncated: bool | None = None
    is_plain: bool = False  # nothing in the text is HTML, however it looks
    mentioned: Sequence[str] = ()  # see `clean_text`
    author_names: Sequence[str] = ()  # dropped where one leads the text
    invents_id: bool = False  # its table has no ids, so time, author and text must tell posts apart
    is_undated: bool = False  # its table has no times, so its id or the day of the crawl stands in
    row_number: object = None  # tells them apart where those three cannot
