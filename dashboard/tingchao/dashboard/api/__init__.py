"""The JSON API: all that the pages show, and every change that they make."""

from fastapi import APIRouter

from tingchao.dashboard.api import alerts, claims, figures, posts, reviews, session, teaching, topics, uploads

router = APIRouter()
for module in (figures, posts, uploads, topics, alerts, claims, reviews, teaching, session):
    router.include_router(module.router)
