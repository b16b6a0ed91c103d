"""How soon the page shows lenses, and how the server bears twenty clients at once.

python benchmarks/serve.py [ROUNDS]

It starts its own server, and needs Linux and Chromium (`make browser`).
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import sync_playwright

from lenswright.web.forms import PRESETS

CLIENTS, REPEATS, UPLOAD_MB = 20, 5, 50
# In the page, so that the driver's own delays do not count.
CLICK_UNTIL = """([button, wanted]) => new Promise((done) => {
  const [began, old] = [performance.now(), document.querySelector(wanted)];
  document.querySelector(button).click();
  const look = () => [null, old].includes(document.querySelector(wanted))
    ? requestAnimationFrame(look) : done((performance.now() - began) / 1000);
  look();
})"""


def first_lenses(url):
    with sync_playwright() as playwright:
        program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        page = playwright.chromium.launch(executable_path=program).new_page()
        for preset in PRESETS:
            lenses, sheets = [], []
            for _ in range(REPEATS):
                page.goto(url)
                page.get_by_role("button", name=preset).click()
                lenses.append(page.evaluate(CLICK_UNTIL, ["#design .primary", ".card"]))
                page.evaluate("document.querySelector('#design .stop').click()")
                page.locator(".further").wait_for()
                sheets.append(page.evaluate(CLICK_UNTIL, [".pick", ".tolerances > div"]))
            print(
                f"{preset}: first lenses after {np.median(lenses):.2f} s (worst {max(lenses):.2f});"
                f" a sheet with its tolerances after {np.median(sheets):.2f} s"
            )


def finished(client, answer):
    job = answer.json()
    while job.get("state") in ("queued", "running"):
        job = client.get(f"/api/jobs/{job['id']}?after={job['revision']}").json()
    return job


def under_load(client, process, rounds):
    search = {"spec": PRESETS["Camera lens"], "time": 1}
    job = finished(client, client.post("/api/designs", json=search))
    sheet = f"/views/{job['id']}/lenses/{job['lenses'][0]['key']}"
    # In pieces: httpx copies a whole body again and again, which would hold up the timing thread.
    upload = {
        "content": [bytes(10**5)] * 10 * UPLOAD_MB,
        "headers": {"Content-Length": str(UPLOAD_MB * 10**6)},
    }
    kinds = [
        lambda: client.post("/api/designs", json=search),
        lambda: client.post("/api/confocal/example"),
        lambda: client.post("/api/files?name=stack.tif", **upload),
        lambda: client.get(sheet + "/aberrations"),
        lambda: client.get(sheet + "/tolerances"),
    ]

    def ask(number):
        answer = kinds[number % len(kinds)]()
        if answer.status_code == 202:
            assert finished(client, answer)["state"] == "done"
        return answer.status_code

    for number in range(1, rounds + 1):
        waits = []
        with ThreadPoolExecutor(CLIENTS) as pool:
            asked = [pool.submit(ask, one) for one in range(CLIENTS)]
            while not all(one.done() for one in asked):
                waits.append(1e3 * client.get("/api/status").elapsed.total_seconds())
                time.sleep(0.02)
        status = Path(f"/proc/{process.pid}/status").read_text()
        now, peak = (int(re.search(rf"{key}:\s*(\d+)", status)[1]) for key in ("VmRSS", "VmHWM"))
        print(
            f"Round {number}: answers {dict(Counter(one.result() for one in asked))}; a further "
            f"request takes {np.median(waits):.0f} ms (worst {max(waits):.0f}); "
            f"memory {now / 1e3:.0f} MB (peak {peak / 1e3:.0f})"
        )


def main(rounds=8):
    command = [Path(sys.executable).with_name("lenswright"), "serve", "--port", "0", "--no-browser"]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            client = httpx.Client(base_url=url, timeout=300, trust_env=False)
            while not client.get("/api/status").json()["ready"]:
                time.sleep(0.05)
            print(f"Ready after {time.monotonic() - began:.1f} s")
            first_lenses(url)
            under_load(client, process, int(rounds))
        finally:
            process.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
