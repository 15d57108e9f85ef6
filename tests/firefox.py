"""Debian's Firefox, driven over WebDriver BiDi. Playwright needs a newer Firefox, or its own build."""

import base64
import io
import itertools
import json
import re
import subprocess
import time
from contextlib import contextmanager

from pages import installed
from pypdf import PdfReader
from websockets.sync.client import connect

A4 = {"width": 21.0, "height": 29.7}  # Centimetres.
PATIENCE = 120  # Seconds.
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
}


class Firefox:
    """One tab. Its `faults` are all that the pages have written to the console, errors included."""

    def __init__(self, socket):
        self._socket, self._numbers, self.faults = socket, itertools.count(), []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._tab = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def _call(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def evaluate(self, script):
        expression = f"(async () => JSON.stringify(await ({script}) ?? null))()"
        found = self._call(
            "script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True
        )
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def open(self, path, address=""):
        """Wait until the page shows that address."""
        self._call(
            "browsingContext.navigate", context=self._tab, url=path.as_uri() + address, wait="complete"
        )
        is_shown = "document.body.dataset.address === location.hash"
        self.evaluate(f"new Promise((done) => setInterval(() => ({is_shown}) && done(), 20))")

    def printed(self):
        """The text of the page on A4, without white space, which depends on where lines break."""
        pdf = base64.b64decode(
            self._call("browsingContext.print", context=self._tab, page=A4, shrinkToFit=False)["data"]
        )
        return "".join("".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages)


@contextmanager
def firefox(profile):
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in OFFLINE.items()]
    (profile / "user.js").write_text("".join(lines))
    options = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (
        (profile / "log").open("w") as log,
        subprocess.Popen([installed("firefox-esr", "firefox"), *options], stdout=log, stderr=log) as process,
    ):
        try:
            with connect(
                f"{_address(profile / 'log', process)}/session", max_size=None, proxy=None
            ) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def _address(log, process):
    """Firefox picks a free port on this machine, and names it in its log."""
    deadline = time.monotonic() + PATIENCE
    while not (found := re.search(r"listening on (ws://\S+)\n", log.read_text())):
        assert process.poll() is None, log.read_text()
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)
    return found[1]
