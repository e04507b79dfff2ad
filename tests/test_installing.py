"""./run against a stand-in for Python, and the files that say what it installs."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.servers import program

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDED = ["run", "scripts/environment.sh", "pyproject.toml", "constraints.txt"]
NEEDED += ["package-lock.json", "hatch_build.py"]

PYTHON = r"""#!/bin/sh
here=$(dirname "$0")
case "$*" in
  --version) echo "Python 3.{minor}" ;;
  -c*) exec {real} -S -c "import sys; sys.version_info = (3, {minor}); $2" ;;
  "-m venv --clear"*)
    rm -rf "$4" && mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && touch "$4/pyvenv.cfg"
    [ "$FAILS" != ensurepip ] && touch "$4/bin/pip" ;;
  "-m pip"*)
    [ -f "$here/pip" ] || exit 1
    case "$*" in *" $FAILS"*) exit 1 ;; *--editable*)
      echo "$*" >>"$here/../../installs" && mkdir -p "$here/../../static/vendor"
      printf '#!/bin/sh\necho ran "$@"' >"$here/creepage" && chmod +x "$here/creepage"
    esac ;;
esac
"""


class Checkout:
    def __init__(self, folder):
        self.root = folder / "a checkout"
        (self.root / "scripts").mkdir(parents=True)
        for name in NEEDED:
            shutil.copy(ROOT / name, self.root / name)

    def run(self, minor=12, fails="nothing", **variables):
        python = self.root.parent / "python"
        python.write_text(PYTHON.format(minor=minor, real=os.path.realpath(sys.executable)))
        python.chmod(0o755)
        env = {"PATH": os.defpath, "PYTHON": str(python), "FAILS": fails} | variables
        return subprocess.run([self.root / "run"], env=env, capture_output=True, text=True)

    @property
    def installs(self):
        return (self.root / "installs").read_text().splitlines()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_run_installs_the_pinned_versions_once_and_again_when_they_or_python_change(checkout):
    assert [checkout.run().stdout, checkout.run(PYTHON="").stdout] == ["ran serve\n"] * 2
    (install,) = checkout.installs
    assert "constraints.txt --editable" in install
    assert install.endswith("[all]")
    (checkout.root / "constraints.txt").write_text("numpy==2.2.0\n")
    checkout.run()
    checkout.run(minor=14)
    assert len(checkout.installs) == 3


@pytest.mark.parametrize(("fails", "cause"), [("ensurepip", "python3-venv"), ("--editable", "pip")])
def test_a_first_run_that_fails_names_the_cause_and_the_next_one_works(checkout, fails, cause):
    failed = checkout.run(fails=fails)
    assert (failed.returncode, cause in failed.stderr) == (2, True)
    assert "PyTorch" not in failed.stderr
    assert checkout.run().stdout == "ran serve\n"


@pytest.mark.parametrize("way", [{"fails": "torch=="}, {"WITHOUT_TORCH": "1"}])
def test_without_torch_the_rest_is_installed_and_the_loss_is_named(checkout, way):
    done = checkout.run(**way)
    assert (done.stdout, "cameras cannot be calibrated" in done.stderr) == ("ran serve\n", True)
    assert checkout.installs[0].endswith("[all-but-torch]")


@pytest.mark.parametrize("minor", [10, 15])
def test_a_python_outside_the_readmes_range_is_refused(checkout, minor):
    refused = checkout.run(minor)
    wanted = refused.stderr.removeprefix("Creepage needs ").partition(". ")[0]
    assert (refused.returncode, wanted) == (2, "Python 3.11 to 3.14")
    assert wanted in " ".join((ROOT / "README.md").read_text().split())


def test_every_dependency_is_pinned_within_its_range():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    pinned = {pin.name: next(iter(pin.specifier)).version for pin in pins}
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    for wanted in (Requirement(text) for group in groups for text in group):
        if (name := canonicalize_name(wanted.name)) != "creepage":
            assert name in pinned, f"{wanted} is not pinned: run scripts/pin"
            assert pinned[name] in wanted.specifier, f"{wanted} has moved: run scripts/pin"


def test_git_set_up_for_windows_still_checks_out_scripts_that_bash_can_run(checkout):
    git = [program("git"), "-C", checkout.root, "-c", "core.autocrlf=true"]
    shutil.copy(ROOT / ".gitattributes", checkout.root)
    for step in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=windows/"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    assert not any(b"\r" in (checkout.root / "windows" / name).read_bytes() for name in NEEDED)
