"""The pages. They only read: their forms send every change to the API."""

from fastapi import APIRouter

from tingchao.dashboard.pages import claims, conversations, data, incidents, login, review, teaching

router = APIRouter()
for module in (conversations, incidents, claims, review, teaching, data, login):
    router.include_router(module.router)
