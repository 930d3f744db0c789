"""The files that have an address of their own."""

import json
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse

from crawler.web.data_source import Served

FOLDER = Path(__file__).parents[1] / "static"
_WIDGET = (FOLDER / "widget.js").read_text("utf-8")

router = APIRouter(include_in_schema=False)


@router.get("/widget.js")
async def widget(source: Served) -> Response:
    named = f"SITE_NAME = {json.dumps(source.offer.site_name)}"
    return Response(_WIDGET.replace("SITE_NAME = null", named), media_type="text/javascript")


@router.get("/site.css")
async def stylesheet(source: Served) -> Response:
    if source.offer.stylesheet is None:
        raise HTTPException(404)
    return Response(source.offer.stylesheet, media_type="text/css")


@router.get("/robots.txt")
async def robots() -> Response:
    return PlainTextResponse("User-agent: *\nDisallow: /\n")
