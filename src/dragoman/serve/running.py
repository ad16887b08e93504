"""Starting and stopping the two servers."""

import contextlib
import gc
import logging
import socket
from collections.abc import AsyncIterator, Sequence
from typing import Any

from dragoman.errors import InputError
from dragoman.formats.languages import Languages
from dragoman.oov.review import Review
from dragoman.translator.model import Model

try:
    import uvicorn
    from starlette.applications import Starlette
    from starlette.exceptions import HTTPException
    from starlette.middleware import Middleware
    from starlette.middleware.cors import CORSMiddleware
except ImportError:
    raise InputError('Serving needs an extra. Install it with: pip install ".[server]"') from None

from dragoman.serve import reviewing, routes
from dragoman.serve.directory import Directory
from dragoman.serve.engine import Engine
from dragoman.serve.guard import Guard, is_loopback
from dragoman.serve.http import plain_refusal
from dragoman.serve.service import Service

_CLOSING_SECONDS = 20  # for requests that are under way
_CONNECTIONS_QUEUED = 1024


def create_app(
    models: Sequence[Model],
    *,
    api_key: str | None = None,
    allowed_origins: Sequence[str] = (),
    languages: Languages | None = None,
    beam: int | None = None,
    threads: int | None = None,
) -> Starlette:
    """The server as an ASGI application. Its models are warm when this returns."""
    if threads is not None and threads < 1:
        raise InputError(f"The number of threads must be 1 or more, not {threads}.")
    service = Service(Directory(models, languages), Engine(threads, beam), api_key)
    for model in models:
        words = [word for word in model.source.words[:200] if word.isalpha()][:8]
        # A made-up word wakes the models for unknown ones.
        model.translate_batch([" ".join([*words, "".join(words[:3]), "12."])], nbest=2, beam=beam)
    service.directory.languages()

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        service.engine.start()
        yield
        service.engine.stop()

    origins = [origin.rstrip("/") for origin in allowed_origins]
    middleware = [Middleware(Guard, origins, any_host=bool(api_key))]
    if origins:
        middleware.append(Middleware(CORSMiddleware, origins, allow_methods=["*"], allow_headers=["*"]))
    return Starlette(
        routes=routes.routes(service), middleware=middleware, exception_handlers=_HANDLERS, lifespan=lifespan
    )


def serve_models(models: Sequence[Model], *, host: str = "127.0.0.1", port: int = 5000, **options: Any) -> None:
    """Serve until Ctrl-C. The other options are those of `create_app`."""
    if not is_loopback(host) and not options.get("api_key"):
        raise InputError(f"Listening on {host} would let others in. Set DRAGOMAN_API_KEY, or give --api-key.")
    with _bound(host, port) as listener:
        _run(create_app(models, **options), listener)


def serve_review(review: Review, *, port: int = 5000) -> None:
    """Serve the review page to this machine, until Ctrl-C."""
    with _bound("127.0.0.1", port) as listener:
        _run(
            Starlette(routes=reviewing.routes(review), middleware=[Middleware(Guard)], exception_handlers=_HANDLERS),
            listener,
        )


def _bound(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --port.") from None


def _run(app: Starlette, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    listener.setsockopt(
        socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
    )  # or a reply's body would wait for its head's receipt
    gc.freeze()  # the collector need not visit the vocabularies again and again
    # An access log would hold users' texts and keys, which APy's clients put in the address.
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        ws="none",
        backlog=_CONNECTIONS_QUEUED,
        timeout_graceful_shutdown=_CLOSING_SECONDS,
    )
    logging.getLogger("dragoman").info(
        "Serving at http://%s:%d/ until Ctrl-C.", f"[{host}]" if ":" in host else host, port
    )
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


_HANDLERS: dict[Any, Any] = {HTTPException: lambda _, error: plain_refusal(error.status_code, f"{error.detail}.")}
