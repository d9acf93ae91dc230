from pydantic import BaseModel


class SourceSettings(BaseModel):
    name: str
