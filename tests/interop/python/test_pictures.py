"""`render` and `export`."""

import json
import struct

import pytest
from helpers import refused


@pytest.fixture(autouse=True)
def _title(session):
    session.call("createTextClip", {"text": "Hello", "duration": 2}, playhead=1)


def test_render(session):
    png = session.render(1.5, width=64).data
    assert (png[1:4], struct.unpack(">II", png[16:24])) == (b"PNG", (64, 36))
    assert session.render(0, width=64).data != png
    assert b"<svg" in session.render(1.5, format="svg").data
    with refused("UNKNOWN_ENUM_VALUE"):
        session.render(format="jpeg")


def test_export(session):
    assert json.loads(session.export("otio").data)["OTIO_SCHEMA"].startswith("Timeline")
    assert session.export("midi").data.startswith(b"MThd")
    progress = []
    gif = session.export("gif", start=1, end=2, width=64, fps=5, on_progress=progress.append).data
    assert (gif[:6], struct.unpack("<HH", gif[6:10])) == (b"GIF89a", (64, 36))
    assert (progress, progress[-1]) == (sorted(progress), 1)


def test_an_export_starts_again_after_a_lost_connection(session, relay, relayed):
    def cut_once(progress):
        if not relay.cuts:
            relay.cut()

    options = {"width": 240, "fps": 25}
    assert relayed.export("gif", on_progress=cut_once, **options) == session.export(
        "gif", **options
    )
    assert relay.cuts == 1
