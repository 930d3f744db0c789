"""The files that have an address of their own."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, PlainTextResponse

from crawler.web.source import Served

FOLDER = Path(__file__).with_name("static")

router = APIRouter(include_in_schema=False)


@router.get("/widget.js")
async def widget() -> Response:
    return FileResponse(FOLDER / "widget.js", media_type="text/javascript")


@router.get("/site.css")
async def stylesheet(source: Served) -> Response:
    if source.offer.stylesheet is None:
        raise HTTPException(404)
    return Response(source.offer.stylesheet, media_type="text/css")


@router.get("/robots.txt")
async def robots() -> Response:
    return PlainTextResponse("User-agent: *\nDisallow: /\n")
