"""A register with its own headings and a mistake, from first sight to undoing, in a browser."""

import os

from playwright.sync_api import expect

from tests.support.accessibility import serious_findings
from tests.support.live import serving

TOWERS = """Levantamento 2026
NOM_LT;NOM_ESTRUTURA;Easting;Northing;Fuga;OBS
LT Norte;TORRE 001;500000;4982950,4;612,5;ok
LT Norte;TORRE 002;500300;4982990,1;{};<b>rust</b>
"""


def test_columns_are_matched_a_file_is_corrected_and_its_import_undone(page, tmp_path):
    (table := tmp_path / "torres.csv").write_text(TOWERS.format("long"))
    with serving(tmp_path) as server, server.api() as api:
        server.make_first_admin(page)
        page.goto(f"{server.url}/register")
        page.get_by_label("Register file").set_input_files(table)
        refusal = page.get_by_role("alert")
        for heading, field in (("NOM_LT", "line"), ("NOM_ESTRUTURA", "tower")):
            expect(refusal).to_contain_text(f"No column is headed {field}")
            page.get_by_label(f"{heading} is taken for").select_option(field)
            expect(refusal).not_to_contain_text(f"No column is headed {field}")
        page.get_by_label("Fuga is taken for").select_option("creepage_mm")
        page.get_by_label("Unit of Fuga").select_option("cm")
        expect(page.get_by_text("Row 1: It is above the header.")).to_be_visible()
        page.get_by_label("Strings on each tower").fill("A, B")
        page.get_by_label("Strings on each tower").blur()
        expect(refusal).to_contain_text("Grid: The positions are on a grid")
        expect(refusal).to_contain_text("Row 4 · Creepage: “long” is not a number")
        assert serious_findings(page) == []

        table.write_text(TOWERS.format("598"))
        os.utime(table, (table.stat().st_mtime + 5,) * 2)
        with page.expect_file_chooser() as choosing:
            page.get_by_role("button", name="Preview").click()
        expect(refusal).to_contain_text("torres.csv has changed")
        choosing.value.set_files(table)
        expect(refusal).to_contain_text("Grid: The positions")
        page.get_by_label("Grid").fill("UTM 32N")
        page.get_by_label("Grid").press("Enter")
        expect(page.get_by_text("Strings added: 4")).to_be_visible()
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.get_by_text("Imported.")).to_be_visible()
        first = api.get("/strings", params={"tower": "TORRE 001"}).json()["items"][0]
        assert (first["creepage_mm"], round(first["latitude"], 6)) == (6125, 45)

        page.get_by_role("link", name="undo it").click()
        page.locator("summary", has_text="Undo").click()
        page.get_by_label("Why").fill("The wrong survey")
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_text("by admin: The wrong survey")).to_be_visible()
        assert api.get("/lines").json()["items"] == []
        page.close()
