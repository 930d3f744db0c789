"""The files that have an address of their own."""

import json
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse

from crawler.web.data_source import Served

FOLDER = Path(__file__).parents[1] / "static"
_WIDGET = (FOLDER / "widget.js").read_text("utf-8")

router = APIRouter(include_in_schema=False)


@router.get("/widget.js")
async def widget(source: Served) -> Response:
    named = f"SITE_NAME = {json.dumps(source.options.site_name)}"
    return Response(_WIDGET.replace("SITE_NAME = null", named), media_type="text/javascript")


@router.get("/site.css")
async def stylesheet(source: Served) -> Response:
    if source.options.stylesheet is None:
        raise HTTPException(404)
    return Response(source.options.stylesheet, media_type="text/css")


@router.get("/robots.txt")
async def robots() -> Response:
    return PlainTextResponse("User-agent: *\nDisallow: /\n")


@router.get("/openapi.json")
async def description(request: Request) -> Response:
    # Our times have no "T" and no zone, so a client must not read them as OpenAPI's date-time.
    text = json.dumps(request.app.openapi()).replace('"date-time"', '"YYYY-MM-DD HH:MM:SS, UTC"')
    return Response(text, media_type="application/json")
