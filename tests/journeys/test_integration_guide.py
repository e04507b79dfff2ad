"""docs/integration.md, followed from top to bottom against a real server."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.live import CREEPAGE, serving
from tests.support.servers import free_port, program, running, wait_for

GUIDE = Path(__file__).parents[2] / "docs" / "integration.md"
KEEP_RUNNING = ("screen.py", "receiver.py")


def matches(shown, real):
    if isinstance(shown, dict):
        return shown.keys() == real.keys() and all(matches(shown[key], real[key]) for key in shown)
    return shown == "..." or shown == real


def test_every_example_runs_and_an_alarm_reaches_the_screen_and_the_receiver(tmp_path, page):
    program("curl")
    port = str(free_port())
    with serving(tmp_path) as server, ExitStack() as scripts:
        # Each block runs in a shell of its own, which takes over what the one before exported.
        state, printed = tmp_path / "state.sh", ""
        state.write_text(f'creepage() {{ {shlex.join(CREEPAGE)} "$@"; }}')
        env = server.env | {"URL": server.url, "PORT": port, "no_proxy": "127.0.0.1"}
        for language, code in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
            if language == "json":
                assert matches(json.loads(code), json.loads(printed)), printed
                continue
            name = code.split()[1]
            if language == "python":
                (tmp_path / name).write_text(code)
                code = f"exec {shlex.join([sys.executable, str(tmp_path / name)])}"
            keep = f"{{ export -p; declare -f; }} > {state}"
            shell = [program("bash"), "-eo", "pipefail", "-c", f". {state}\n{code}\n{keep}"]
            if name in KEEP_RUNNING:
                log = scripts.enter_context((tmp_path / f"{name}.log").open("w"))
                scripts.enter_context(running(shell, env=env, stdout=log))
            else:
                printed = subprocess.check_output(shell, env=env, text=True)

        for name, news in (
            ("screen.py", "Coast.T1.B.alarm 2 good"),
            ("screen.py", "Coast.T1.A.current 3"),
            ("receiver.py", "alarm.opened"),
        ):
            wait_for(lambda: news in (tmp_path / f"{name}.log").read_text(), news)  # noqa: B023

        page.goto(f"{server.url}/docs")
        page.get_by_text("SCADA", exact=True).click()
        page.get_by_text("List Points").click()
        page.get_by_role("button", name="Try it out").wait_for()
        server.make_first_admin(page)
        page.goto(f"{server.url}/sensors/1")
        page.locator("[data-recent] canvas").wait_for()
