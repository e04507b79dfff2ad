import re

from playwright.sync_api import expect

from tests.support.live import serving


def test_the_demo_is_labelled_grades_uploads_and_leaves_the_real_site_alone(page, tmp_path):
    real = tmp_path / "real.db"
    with serving(tmp_path, "demo", database_url=f"sqlite:///{real}") as demo:
        page.goto(demo.url)
        page.get_by_label("Name").fill("demo")
        page.get_by_label("Password").fill(re.search(r"password (\S+)", demo.printed)[1])
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("everything here is simulated")).to_be_visible()
        page.get_by_role("link", name="Recordings").click()
        page.get_by_role("link", name="simulated-trip.csv").click()
        expect(page.locator("#result")).to_contain_text("No grade: flashover")
        page.close()
    suffixes = {path.suffix for path in (tmp_path / "data/demo/samples").iterdir()}
    assert suffixes >= {".mp4", ".csv", ".tdms"}
    assert not real.exists()
