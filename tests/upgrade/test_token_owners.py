import sqlalchemy as sa

from app.accounts.models import ApiToken
from app.core import migrating
from app.core.database import Database
from app.core.settings import Settings

USER = """INSERT INTO users (username, role, active, created_at)
          VALUES ('former', 'admin', false, '2026-01-01 00:00:00')"""
TOKEN = """INSERT INTO api_tokens (name, role, secret_hash, created_by, created_at)
           VALUES (:name, 'admin', :name, :maker, '2026-01-01 00:00:00')"""


def test_released_tokens_are_traced_to_the_person_behind_them(tmp_path):
    database = Database(Settings(data_dir=tmp_path, database_url=None))
    makers = {"First": "former", "Second": "First (token)", "Third": "the command line"}
    with migrating.altering(database) as connection:
        migrating.upgrade(connection, "0001")
        connection.execute(sa.text(USER))
        connection.execute(sa.text(TOKEN), [{"name": n, "maker": by} for n, by in makers.items()])
    migrating.migrate(database)
    with database.read() as db:
        tokens = db.scalars(sa.select(ApiToken).order_by(ApiToken.id)).all()
    database.engine.dispose()
    assert [token.suspended for token in tokens] == [True, True, False]
