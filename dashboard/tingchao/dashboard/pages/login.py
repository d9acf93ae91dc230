"""The sign-in page."""

import re

from fastapi import APIRouter
from starlette.responses import Response

from tingchao.dashboard.page import ThisPage

router = APIRouter()

# Browsers read `//host` and `/\host` as another site, even with a tab in between.
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


@router.get("/login")
def login(page: ThisPage, next: str = "/") -> Response:
    return page.show_alone("login.html", next=next if _LOCAL_PATH.fullmatch(next) else "/")
