"""Uses the studio and `flash` of an installed lipwire, as a user would. `.ci/installs` runs it.

ENVIRONMENT/bin/python installed.py DEMO_FOLDER
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

sys.path.append(str(Path(__file__).parents[1]))

from stand_in import stand_in

import lipwire
from lipwire_host import demo
from lipwire_host.studio.context import STEPS
from lipwire_host.synthetic import write_take

LIPWIRE = Path(sys.executable).with_name("lipwire")


def use_the_studio(project, take):
    project.mkdir()
    (project / "project.toml").write_text(f'commands = ["start"]\ncamera = "{take}"\n')
    command = [LIPWIRE, "studio", project, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio:
        try:
            address = studio.stdout.readline().split()[-1]
            browser, linked = build_opener(ProxyHandler({}), HTTPCookieProcessor()), set()
            for page in (address, *map("/{}".format, STEPS)):
                text = browser.open(urljoin(address, page.replace("tryout", "try"))).read().decode()
                linked |= set(re.findall(r'"(/static/[^"]+)"', text))
            assert "/static/studio.js" in linked
            assert all(browser.open(urljoin(address, file)).read() for file in linked)
        finally:
            studio.terminate()
    print(f"The studio served {len(STEPS)} pages and their {len(linked)} files.")


def flash(folder, model):
    write_take(resting := folder / "rest.mp4", ["", ""])
    with stand_in(folder, resting, set_up=False) as device:
        config = folder / "device.toml"
        config.write_text('gate.mode = "always"\ncamera.max_delay_seconds = 2')
        subprocess.run([LIPWIRE, "flash", device.target, "--model", model, "--config", config], check=True)
        assert device.status()["online"]


if __name__ == "__main__":
    assert Path(lipwire.__file__).is_relative_to(sys.prefix), "This is the checkout's lipwire."
    with tempfile.TemporaryDirectory() as scratch:
        use_the_studio(Path(scratch, "project"), Path(sys.argv[1], demo.TAKE).absolute())
        flash(Path(scratch), Path(sys.argv[1], demo.MODEL))
