"""`radiotread serve`."""

import os
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from typer import Option

from radiotread.cli import console
from radiotread.core.errors import RadiotreadError


def serve(
    data: Annotated[Path | None, Option(metavar="DIR", help="The folder of the SQLite database.")] = None,
    database: Annotated[
        str | None, Option(metavar="URL", envvar="RADIOTREAD_DATABASE", help="Use PostgreSQL instead.")
    ] = None,
    map_path: Annotated[
        Path | None, Option("--map", metavar="MAP", help="Load this map into the venue named default.")
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets phones on the network in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    update_after: Annotated[
        int,
        Option(min=0, metavar="N", help="Unlabelled scans that start an update. 0: fit and update only on request."),
    ] = 1000,
    keep_days: Annotated[float, Option(min=0, metavar="DAYS", help="How long unlabelled data is kept.")] = 30,
    maps_mb: Annotated[
        float, Option(min=0, metavar="MB", help="The most maps to hold in memory, by the size of their files.")
    ] = 1000,
    mqtt: Annotated[
        str | None, Option(metavar="URL", help="Read receivers from this broker, and publish to it: mqtt://USER@HOST.")
    ] = None,
    mqtt_venue: Annotated[str, Option(metavar="NAME", help="The venue of the broker's receivers.")] = "default",
    demo: Annotated[bool, Option("--demo", help="Show simulated people in the venue named demo.")] = False,
) -> None:
    """Take data from phones, keep the map fresh, and show devices on a plan.

    The admin token is RADIOTREAD_TOKEN, or else is made and shown at the first start.
    The broker's password is RADIOTREAD_MQTT_PASSWORD.
    """
    if not (data or database or demo):
        raise RadiotreadError("say where to keep the data: --data DIR, or --database URL")
    from radiotread.server.live.mqtt import PASSWORD, Broker
    from radiotread.server.running import run
    from radiotread.server.service import Settings
    from radiotread.server.shapes import VENUE

    broker = Broker.at(mqtt, os.environ.get(PASSWORD) or None) if mqtt else None
    if not re.fullmatch(VENUE, mqtt_venue):
        raise RadiotreadError("--mqtt-venue is a venue's name: up to 64 letters, digits, spaces, dots or dashes")
    with ExitStack() as stack:
        if not database:
            data = data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            data.mkdir(0o700, parents=True, exist_ok=True)
            database = f"sqlite:///{quote((data / 'radiotread.sqlite').resolve().as_posix())}"
        token = os.environ.get("RADIOTREAD_TOKEN") or None
        settings = Settings(database, token, update_after, keep_days, maps_mb, broker, mqtt_venue)
        run(settings, host, port, map_path, demo, console.say)
