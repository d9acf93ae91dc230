from pydantic import BaseModel


class KibanaSettings(BaseModel):
    url: str | None = None
