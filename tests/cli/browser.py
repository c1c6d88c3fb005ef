"""Runs a script in a report, in headless Chromium."""

import html
import json
import os
import re
import shutil

import pytest

from harness import run


def evaluate(page, script, folder):
    """What the body of a function returns in the loaded page. Fails if the page's own script threw."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    watch = "const errors = []; addEventListener('error', (event) => errors.push(event.message));"
    probe = f"""let value;
        try {{ value = (() => {{ {script} }})(); }} catch (error) {{ errors.push(String(error)); }}
        document.body.textContent = JSON.stringify({{value, errors}});"""
    copy = folder / "probed.html"
    copy.write_text(page.read_text().replace("<body>", f"<body><script>{watch}</script>")
                    .replace("</body>", f"<script>{probe}</script></body>"))
    result = run([chromium, "--headless", "--disable-gpu", "--disable-background-networking",
                  "--no-first-run", "--disable-component-update", "--window-size=1400,900",
                  f"--user-data-dir={folder / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else []),
                  "--dump-dom", copy.as_uri()])
    outcome = json.loads(html.unescape(re.search(r"<body>(.*)</body>", result.stdout, re.DOTALL)[1]))
    assert outcome["errors"] == []
    return outcome.get("value")
