"""Drives a report in headless Chromium, with real clicks and keys, through its DevTools pipe."""

import base64
import json
import os
import select
import shutil
import subprocess

import pytest

KEY_CODES = {"Tab": 9, "Enter": 13, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
HELPERS = """
    const one = (selector, text) => [...document.querySelectorAll(selector)]
        .find((element) => element.checkVisibility() && (!text || element.textContent.includes(text)));
    const texts = (selector) => [...document.querySelectorAll(selector)]
        .filter((element) => element.checkVisibility()).map((element) => element.textContent);
    const settled = async () => {
        do await new Promise((done) => setTimeout(done, 5));
        while (!document.body?.dataset.address || document.querySelector(".raster script"));
    };"""


class Browser:
    """Any error of the page's script, and any request that leaves the file, fails the test."""

    def __init__(self, folder):
        chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
        (its_input, self.commands), (self.answers, its_output) = os.pipe(), os.pipe()
        self.process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 13<&{its_input} 14>&{its_output} 3<&13 4>&14', "browser", chromium,
             "--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run",
             "--disable-component-update", "--remote-debugging-pipe", f"--user-data-dir={folder}",
             *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"],
            pass_fds=[its_input, its_output], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(its_input)
        os.close(its_output)
        self.unread, self.calls, self.session, self.events = b"", 0, None, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        os.close(self.commands)  # at which it quits
        self.process.wait(60)
        os.close(self.answers)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], 120)[0], "the browser does not answer"
            more = os.read(self.answers, 1 << 20)
            assert more, "the browser has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        self.events.append(message.get("method"))
        assert message.get("method") != "Runtime.exceptionThrown", message
        assert message.get("params", {}).get("entry", {}).get("level") != "error", message
        return message

    def call(self, method, **params):
        self.calls += 1
        session = {"sessionId": self.session} if self.session else {}
        command = {"id": self.calls, "method": method, "params": params, **session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def value(self, expression):
        """Of an expression of JavaScript, once the page is drawn. It may use `one` and `texts`."""
        script = f"(async () => {{ {HELPERS} await settled(); return {expression}; }})()"
        answer = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.value(f"texts({json.dumps(selector)})")

    def open(self, page, address="", width=1280, height=800, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                  mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        for url in ("about:blank", page.as_uri() + address):
            self.events.clear()
            self.call("Page.navigate", url=url)
            while "Page.loadEventFired" not in self.events:
                self.receive()
        self.value("0")
        return self

    def go(self, address):
        self.value(f"location.hash = {json.dumps(address)}")

    def back(self):
        self.value("""await new Promise((done) => {
            addEventListener("popstate", () => done());
            history.back(); })""")

    def address(self):
        return self.value("document.body.dataset.address")

    def point(self, selector, text="", across=0.5, down=0.5):
        """Moves the pointer to that fraction of an element."""
        x, y = self.value(f"""(() => {{
            const element = one({json.dumps(selector)}, {json.dumps(text)});
            element.scrollIntoViewIfNeeded();
            const box = element.getClientRects()[0];
            return [box.left + {across} * box.width, box.top + {down} * box.height]; }})()""")
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        return {"x": x, "y": y}

    def click(self, selector, text="", drag_px=0, **fractions):
        place = self.point(selector, text, **fractions)
        self.call("Input.dispatchMouseEvent", type="mousePressed", button="left", clickCount=1, **place)
        if drag_px:
            place["x"] += drag_px
            self.call("Input.dispatchMouseEvent", type="mouseMoved", button="left", **place)
        self.call("Input.dispatchMouseEvent", type="mouseReleased", button="left", clickCount=1, **place)

    def turn_wheel(self, selector, pixels, **fractions):
        self.call("Input.dispatchMouseEvent", type="mouseWheel", deltaX=0, deltaY=pixels,
                  **self.point(selector, **fractions))

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind, typed in (("keyDown", text), ("keyUp", "")):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=typed,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def screenshot(self, path):
        self.value("0")
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def print_to(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.printToPDF")["data"]))
