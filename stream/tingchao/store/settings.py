from pydantic import BaseModel


class ElasticsearchSettings(BaseModel):
    url: str | None = None
