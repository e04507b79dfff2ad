import re
import subprocess
import sys

from tests.support import files
from tests.support.sites import days_ago


def test_every_page_that_is_linked_to_opens(utility):
    utility.post("/setups", name="Camera", instrument="camera")
    utility.inspect(0.2, setup="Camera")
    utility.grade(files.flashover_log(), tower="T2")
    utility.grade(files.bare_csv(files.current_ma(0.1, duration_s=1)), tower="T10")
    utility.post("/work-orders", crew="North", planned_on="2027-01-04", string_ids=[1])
    waiting, opened = {"/"}, set()
    while waiting:
        path = waiting.pop()
        opened.add(path)
        page = utility.admin.get(path)
        assert page.status_code == 200, path
        if "text/html" in page.headers["content-type"]:
            links = re.findall(r'(?:href|src)="(/[^"#]*)', page.text)
            waiting |= {
                link.replace("&amp;", "&") for link in links if "subject" not in link
            } - opened
    assert len(opened) > 40


def test_the_web_process_loads_no_heavy_library():
    probe = "import sys, cli.serving; print({'av', 'cv2', 'sklearn', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_the_swab_and_flight_lists_filter_by_line(utility):
    utility.import_register("line,tower,string\nUpland,U1,A\n")
    utility.post("/strings/1/swabs", taken_at=days_ago(1), esdd_mg_cm2=0.123)
    assert "0.123" in utility.admin.words("/swabs?line_id=1&voided=")
    assert "No such swabs" in utility.admin.words("/swabs?line_id=2")
    assert '<option value="2" selected>' in utility.admin.get("/flights?line_id=2&crew=").text
