"""The claims in circulation."""

from typing import Annotated

from fastapi import APIRouter, Query

from tingchao.dashboard.api.figures import Ranking
from tingchao.dashboard.api.parameters import TheBackend, resolve
from tingchao.dashboard.queries.claims import Circulation, circulation

router = APIRouter(tags=["claims"])


@router.get("/claims")
def get_claims(backend: TheBackend, view: Annotated[Ranking, Query()]) -> Circulation:
    return circulation(backend, resolve(backend, view), view.limit)
