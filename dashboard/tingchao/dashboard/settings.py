from pydantic import BaseModel


class DashboardSettings(BaseModel):
    port: int = 8080
