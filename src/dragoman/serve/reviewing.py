"""The endpoints of the review page."""

import asyncio

import msgspec
from starlette.requests import Request
from starlette.routing import Route

from dragoman.oov.review import Review
from dragoman.serve.http import Fields, endpoint, page, parse


class _Choice(msgspec.Struct):
    item: int
    positions: list[int]


def routes(review: Review) -> list[Route]:
    async def items(request: Request, fields: Fields) -> object:
        choices = await asyncio.to_thread(review.choices)
        return [item._asdict() | {"chosen": choices.get(number)} for number, item in enumerate(review.items)]

    async def choose(request: Request, fields: Fields) -> object:
        choice = parse(fields, _Choice)
        await asyncio.to_thread(review.choose, choice.item, choice.positions)
        return {"success": True}

    async def export(request: Request, fields: Fields) -> object:
        return {str(path): lines for path, lines in (await asyncio.to_thread(review.export)).items()}

    return [
        Route("/items", endpoint(items)),
        Route("/choose", endpoint(choose), methods=["POST"]),
        Route("/export", endpoint(export), methods=["POST"]),
        page("/", "review.html"),
        *(page(f"/{file}", file) for file in ("review.js", "shared.js", "style.css")),
    ]
