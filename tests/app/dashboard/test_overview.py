from datetime import timedelta

from app.core import clock
from app.dashboard import tallies


def test_an_empty_site_says_where_to_begin_and_ticks_off_each_step(empty):
    assert "0 of 5 done Import the register" in empty.admin.words("/")
    empty.import_register("line,tower,string\nCoast,T1,A\n")
    empty.inspect(0.16)
    assert "2 of 5 done" in empty.admin.words("/")


def test_each_months_last_count_is_kept_for_the_grade_mix(utility, monkeypatch):
    with monkeypatch.context() as patch, utility.site.write() as db:
        earlier = clock.now() - timedelta(days=70)
        patch.setattr(clock, "now", lambda: earlier)
        tallies.recount(db)
    utility.inspect(0.16)
    page = utility.admin.words("/")
    assert f"{earlier:%b %Y}: 6 with no grade" in page
    assert f"{clock.now():%b %Y}: 4 with no grade" in page
    assert len(utility.get("/strings", has_grade=False)["items"]) == 4


def test_a_large_site_shows_its_stored_count_until_a_worker_counts_again(utility, monkeypatch):
    monkeypatch.setattr(tallies, "QUICK_TO_COUNT", 1)
    monkeypatch.setattr(tallies, "SOONEST_RECOUNT", timedelta(0))
    with utility.site.write() as db:
        tallies.recount(db)
        assert not tallies.is_outdated(db)
    utility.inspect(0.16)
    with utility.site.write() as db:
        assert (tallies.present(db).ungraded, tallies.is_outdated(db)) == (6, True)
        tallies.recount(db)
        assert tallies.present(db).ungraded == 4
