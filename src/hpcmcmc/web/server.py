"""Listen on loopback, and say where."""

import logging
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import waitress

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.web.app import MAX_UPLOAD, create_app

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765


def serve(folder: Path, port: int | None = None) -> None:
    """Serve the runs under `folder` until interrupted."""
    if folder.exists() and not folder.is_dir():
        raise InputError(Fault("This is a file. Name the folder that holds it.", str(folder)))
    with _listen(port) as listener:
        folder.mkdir(parents=True, exist_ok=True)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
        app = create_app(folder, token)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = waitress.create_server(
            app, sockets=[listener], threads=8, max_request_body_size=10 * MAX_UPLOAD
        )
        # No browser is started: its arguments would show the token to every user of this machine.
        print(
            f"Runs in {folder.resolve()}\n\n"
            f"    http://{LOOPBACK}:{port}/?token={token}\n\n"
            "Open that address, and keep it to yourself. From another computer, first run there:\n"
            f"    ssh -N -L {port}:{LOOPBACK}:{port} {socket.gethostname()}\n"
            "Ctrl-C ends this server. Runs carry on.",
            flush=True,
        )
        server.run()


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, USUAL_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        message = f"Cannot listen on port {port}. Choose another, or leave --port out."
        raise InputError(Fault(message, key="--port")) from error
