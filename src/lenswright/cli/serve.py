"""`lenswright serve`."""

import os
import signal
import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer


def serve(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="By default 8532, or any free one if that is taken."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Open a page on this computer to design, analyse, improve and measure lenses."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its waiting threads would slow a search
    from lenswright.web.app import create_app
    from lenswright.web.server import address, listen, server

    # Closing the terminal must remove the uploads too, unless `nohup` was asked for.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with listen(port) as listener, suppress(KeyboardInterrupt):
        url = address(listener)
        typer.echo(f"Lenswright is at {url}\nCtrl-C ends it, and forgets its runs and uploads.")
        if not no_browser:  # on a thread, since a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server(create_app()).run([listener])
