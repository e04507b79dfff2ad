import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_a_class_name_means_one_thing_in_the_whole_project():
    places = defaultdict(list)
    for package in ("app", "cli", "ml", "workers"):
        for path in (ROOT / package).rglob("*.py"):
            for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.MULTILINE):
                places[name].append(str(path.relative_to(ROOT)))
    assert "Hazard" in places
    assert {name: paths for name, paths in places.items() if paths[1:]} == {}
