"""The `demo` command."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

from app.accounts import users
from app.accounts.credentials import new_secret
from app.accounts.models import Role
from app.accounts.schemas import NewUser
from app.core.settings import Settings
from cli import serving, wiring
from cli.demo import defects, faults, flight, history, insulation, samples, sensors, weather, work
from ml.errors import InputError

MARKER = "simulated.txt"
USERNAME = "demo"


def serve_demo(port: int) -> None:
    listener = serving.listen("127.0.0.1", port)
    folder = wiring.read_settings().data_dir / "demo"
    if folder.exists():
        if not (folder / MARKER).exists():
            raise InputError(f"{folder} is not a demo's folder. Move it away, then try again.")
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    (folder / MARKER).write_text("Simulated data. The demo replaces this folder when it starts.\n")
    print("Simulating two years of a utility...", flush=True)
    # The demo never touches the real site's database, broker or storage.
    site = wiring.open_site(
        Settings(data_dir=folder, database_url=None, broker_url=None, storage_url=None, demo=True)
    )
    with ThreadPoolExecutor(1) as aside:  # Encoding video keeps a second core busy meanwhile.
        written = aside.submit(samples.write, folder / "samples")
        weather.build(site)
        history.build(site)
        written.result()
    insulation.build(site)
    faults.build(site)
    defects.build(site)
    work.build(site)
    sensors.build(site)
    samples.upload_some(site)
    flight.build(site, folder / "samples" / "simulated-flight")
    password = new_secret()[:12]
    with site.write() as db:
        users.set_password(
            db, users.add_user(db, NewUser(username=USERNAME, role=Role.ADMIN)), password
        )
    print(f"Sign in as {USERNAME} with the password {password}")
    print(f"Files to upload are in {folder / 'samples'}")
    Thread(target=work.plan_once_graded, args=(site,), daemon=True).start()
    serving.serve(site, listener)
