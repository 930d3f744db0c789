"""The application: which routes there are."""

from collections.abc import Callable

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from crawler.web import api, assets, dashboard_pages, feed, metrics, search_pages
from crawler.web.guard import Guard
from crawler.web.offer import Offer
from crawler.web.problems import Problems
from crawler.web.source import Source
from crawler.workspace import Workspace
from webbase import WebbaseError, __version__


def create_app(workspace: Workspace, warn: Callable[[str], None], offer: Offer) -> ASGIApp:
    app = FastAPI(
        title="webbase",
        version=__version__,
        summary="Reads a base of crawled pages. Nothing here changes it.",
        generate_unique_id_function=lambda route: route.name,
        # These two would load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
    )
    app.state.source = Source(workspace, offer)
    routers = [search_pages.router, assets.router, api.public]
    if not offer.search_only:
        routers += [dashboard_pages.router, api.private, feed.router, metrics.router]
    for router in routers:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=assets.FOLDER))
    problems = Problems(warn, app.state.source)
    for kind in (HTTPException, RequestValidationError, WebbaseError, OSError, Exception):
        app.add_exception_handler(kind, problems.answer)
    return Guard(app, offer)
