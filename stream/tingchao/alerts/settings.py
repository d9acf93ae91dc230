from pydantic import BaseModel


class AlertSettings(BaseModel):
    pass
