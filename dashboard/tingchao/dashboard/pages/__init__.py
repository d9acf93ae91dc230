"""The pages. They only read: their forms send every change to the API."""

from fastapi import APIRouter

from tingchao.dashboard.pages import claims, conversations, data, incidents, login, review

router = APIRouter()
for module in (conversations, incidents, claims, review, data, login):
    router.include_router(module.router)
