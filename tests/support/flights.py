"""A crew's side of a flight."""

import base64
from datetime import datetime

from ml.simulation import telemetry
from tests.support.sites import days_ago

TUS = {"Tus-Resumable": "1.0.0"}
PART = TUS | {"Content-Type": "application/offset+octet-stream"}


def begin(api, size_bytes, **metadata):
    pairs = (
        f"{key} {base64.b64encode(str(text).encode()).decode()}" for key, text in metadata.items()
    )
    headers = {"Upload-Length": str(size_bytes), "Upload-Metadata": ",".join(pairs)}
    return api.post("/uploads", headers=TUS | headers)


def path_of(begun):
    assert begun.status_code == 201, begun.text
    return begun.headers["Location"].removeprefix("/api/v1")


def send(api, path, offset, content):
    return api.patch(path, headers=PART | {"Upload-Offset": str(offset)}, content=content)


def srt(*places, started_at=None):
    """A little to the north of each place, so that no position looks rounded."""
    return telemetry.srt([(north + 1e-6, *rest) for north, *rest in places], started_at)


class Flown:
    def __init__(self, utility, **conditions):
        self.utility, self.api = utility, utility.api
        self.flown_at = datetime.fromisoformat(days_ago(1))
        usual = {"line": "Coast", "flown_at": days_ago(1), "humidity_pct": 85, "as_usual": True}
        self.id = utility.post("/flights", **usual | {"shooting_order": "A,B"} | conditions)["id"]
        self.path = f"/flights/{self.id}"

    def announce(self, *names, size_bytes=100):
        files = [{"filename": name, "size_bytes": size_bytes} for name in names]
        return self.utility.post(f"{self.path}/clips", files=files)

    def upload(self, filename, content, **more):
        path = path_of(begin(self.api, len(content), flight_id=self.id, filename=filename, **more))
        assert send(self.api, path, 0, content).status_code == 204
        self.utility.work()

    def telemetry(self, filename, content):
        sent = self.api.post(
            f"{self.path}/telemetry", params={"filename": filename}, content=content
        )
        assert sent.status_code == 200, sent.text
        return sent.json()

    def manifest(self, text):
        return self.api.post(f"{self.path}/manifest", content=text)

    @property
    def clips(self):
        return self.utility.get(f"{self.path}/clips")["items"]

    @property
    def tags(self):
        """Such as "T1 A", with a question mark if it is doubted."""
        rows = (row for row in self.clips if row["counts"])
        return [f"{row['tower']} {row['string']}{'?' * bool(row['doubt'])}" for row in rows]

    @property
    def summary(self):
        return self.utility.get(self.path)["summary"]

    def confirm(self, position=None, *address):
        """Every proposal, or one clip as a string of the crew's choice."""
        rows = [row for row in self.clips if row["counts"]]
        if position is not None:
            rows = [rows[position] | {"string_id": self.utility.string(*address)["id"]}]
        clips = [{"clip_id": row["id"], "string_id": row["string_id"]} for row in rows]
        answer = self.api.post(f"{self.path}/confirmations", json={"clips": clips})
        assert answer.status_code == 204, answer.text
        self.utility.work()

    def recording(self, position=0):
        rows = [row for row in self.clips if row["counts"]]
        return self.utility.get(f"/recordings/{rows[position]['recording_id']}")
