from pydantic import Field

from tingchao.core.endpoint import Endpoint


class ElasticsearchSettings(Endpoint):
    """With a `url`, posts and state are kept on that server instead of in SQLite."""

    prefix: str = Field(default="tingchao", pattern=r"^[a-z0-9][a-z0-9_-]{0,99}$")  # of the indices' names
    shards: int = Field(default=1, ge=1, le=1024)  # of the posts index, fixed when it is created
