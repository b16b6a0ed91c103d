"""Listening on loopback."""

import errno
import os
import socket

import uvicorn
from fastapi import FastAPI

from lenswright.errors import InputError

HOST = "127.0.0.1"
DEFAULT_PORT = 8532
_CLOSING_S = 2


def listen(port: int | None) -> socket.socket:
    """A socket on this port. Without one, on the usual port or else on any that is free."""
    try:
        listener = socket.create_server((HOST, DEFAULT_PORT if port is None else port), backlog=256)
    except OSError as error:
        if port is None:
            return listen(0)
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or errno.EINVAL).lower()}. "
            "Choose another with --port, or leave it out."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def server(app: FastAPI) -> uvicorn.Server:
    """`run([listener])` serves until Ctrl-C, or until `should_exit` is set."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=_CLOSING_S,
    )
    return uvicorn.Server(config)
