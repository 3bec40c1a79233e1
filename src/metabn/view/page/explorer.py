"""`mb.explore`: the page's server, on a thread of its own."""

import socket
import sys
import webbrowser
from contextlib import suppress
from os import PathLike
from pathlib import Path
from secrets import token_urlsafe
from threading import Thread
from typing import Any, Self

lazy import uvicorn

from metabn.editing.draft import Draft
from metabn.errors import Error
from metabn.formats import as_bytes
from metabn.network import Network
from metabn.view.extras import require
from metabn.view.page.session import Session
lazy from metabn.view.page.server import application

_LOOPBACK, _PORTS = "127.0.0.1", range(20_000, 32_000)


class Explorer:
    """A page that is being served at `url`, until `close` or the end of a `with` block."""

    def __init__(
        self, draft: Draft, port: int = 0, path: Path | None = None, encoding: str | None = None
    ) -> None:
        require("explore")
        self._session, secret, ticket = (
            Session(draft, path, encoding),
            token_urlsafe(24),
            token_urlsafe(24),
        )
        app = application(self._session, secret, ticket)
        config = uvicorn.Config(app, log_config=None, lifespan="off", ws="none")
        # A request that comes before the thread is up just waits.
        listener = _listen(port) if port else _listen_as_before(self._session.key)
        root = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        self.url, self.ticket = f"{root}/{secret}/", f"{root}/{ticket}/"
        self._server = uvicorn.Server(config)
        self._thread = Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    @property
    def network(self) -> Any:
        """The model as it was last saved in the page."""
        return self._session.saved.draft.network

    def wait(self) -> None:
        """Serve until Ctrl-C."""
        with self, suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)  # on Windows, Ctrl-C cannot break an endless join

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(5)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Explorer at {self.url}>"

    def _repr_html_(self) -> str:
        return f'<a href="{self.url}" target="_blank">Explore at {self.url}</a>'


def explore(net: Any, *, port: int = 0, browser: bool = True, wait: bool | None = None) -> Explorer:
    """Serve the page for `net` on this computer only, at `port`, and open it in a `browser`.

    `net` is a network, a `Draft`, or the path of a model file for Save to write, which may be new.
    A script waits here until Ctrl-C, and a notebook or a prompt goes on; `wait` overrides that.

    >>> mb.explore(mb.example("asia"), browser=False, wait=False).close()
    """
    if isinstance(net, str | PathLike):
        return serve(Explorer(opened(Path(net)), port, Path(net)), browser, wait)
    return serve(Explorer(net if isinstance(net, Draft) else Draft(net), port), browser, wait)


def opened(path: Path, encoding: str | None = None) -> Draft:
    """An empty sheet, if there is no such file yet but one could be written."""
    if path.exists() or not path.parent.is_dir():
        return Draft.open(path, encoding=encoding)
    as_bytes(Network({}), path)
    return Draft()


def serve(explorer: Explorer, browser: bool, wait: bool | None) -> Explorer:
    if browser:
        # Other users can read a command line, so the browser gets an address that works only once.
        # It runs on a thread, as a text-mode browser would not return.
        Thread(target=webbrowser.open, args=[explorer.ticket], daemon=True).start()
    if not hasattr(sys, "ps1") if wait is None else wait:
        print(f"Serving {explorer.url} until you press Ctrl-C.", file=sys.stderr, flush=True)
        explorer.wait()
    return explorer


def _listen_as_before(key: str) -> socket.socket:
    """A browser keeps unsaved work by port, so each model comes back to its own if it can."""
    with suppress(Error):
        return _listen(_PORTS[int(key, 16) % len(_PORTS)])
    return _listen(0)


def _listen(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise Error(f"A port is between 0 and 65535, not {port}.")
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise Error(f"Cannot serve on port {port}: {error.strerror}. Choose another.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    return listener
