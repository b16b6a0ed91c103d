"""How soon the command answers."""

import signal
import subprocess
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

from timing import PROGRAM, duration, markdown

from suite import Command, Section


def first_page(_):
    began, arguments = time.perf_counter(), ["serve", "--port", "0", "--no-browser"]
    with subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.PIPE, text=True) as server:
        try:
            said = server.stdout.readline()
            if "http://" not in said:
                raise RuntimeError("The server gave no address.")
            connection, row = HTTPConnection(urlsplit(said.split()[-1]).netloc, timeout=60), []
            for _ in range(2):
                connection.request("GET", "/")
                answer = connection.getresponse()
                if not (answer.read() and answer.status == 200):
                    raise RuntimeError(f"The page has the status {answer.status}.")
                row.append(duration(time.perf_counter() - began))
                began = time.perf_counter()
            connection.close()
        finally:
            server.send_signal(signal.SIGINT)
    return markdown(["From the command to its page", "The page again"], [row])


SECTION = Section(
    "Start-up",
    commands=[
        Command("`lenswright --help`", "", lambda _: ["--help"]),
    ],
    tables={"`lenswright serve`": first_page},
)
