"""The application: which routes there are."""

from collections.abc import Callable
from dataclasses import replace

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from crawler.web.data_source import DataSource
from crawler.web.error_pages import ErrorHandler
from crawler.web.middleware import AccessMiddleware
from crawler.web.parameters import refuse_ignored
from crawler.web.routes import api, dashboard, feed, metrics, root_files, search
from crawler.web.serve_options import ServeOptions
from crawler.workspace import Workspace
from webbase import WebbaseError, __version__

_SEARCH = (search.router, api.public)
_DASHBOARD = (dashboard.router, api.private, feed.router, metrics.router)


def create_app(workspace: Workspace, warn: Callable[[str], None], options: ServeOptions) -> ASGIApp:
    """With a password there are two applications, so that no route has to ask who is calling."""
    if options.password is None:
        return AccessMiddleware(_application(workspace, warn, options), options)
    for_anyone = _application(workspace, warn, replace(options, search_only=True))
    for_owner = _application(workspace, warn, replace(options, is_public=False))
    routers = () if options.search_only else _DASHBOARD
    locked = {r.path for router in routers for r in router.routes if isinstance(r, APIRoute)}
    return AccessMiddleware(for_anyone, options, for_owner, locked)


def _application(
    workspace: Workspace, warn: Callable[[str], None], options: ServeOptions
) -> ASGIApp:
    app = FastAPI(
        title="webbase",
        version=__version__,
        summary="Reads a base of crawled pages. Nothing here changes it.",
        generate_unique_id_function=lambda route: route.name,
        # This turns off FastAPI's documentation pages, which load scripts from other sites.
        openapi_url=None,
    )
    app.state.source = DataSource(workspace, options)
    for router in _SEARCH if options.search_only else _SEARCH + _DASHBOARD:
        app.include_router(router, dependencies=[Depends(refuse_ignored)])
    # A file's address may have any parameter, since sites add their own to renew caches.
    app.include_router(root_files.router)
    app.mount("/static", StaticFiles(directory=root_files.FOLDER))
    problems = ErrorHandler(warn, app.state.source)
    for kind in (HTTPException, RequestValidationError, WebbaseError, OSError, Exception):
        app.add_exception_handler(kind, problems.answer)
    return app
