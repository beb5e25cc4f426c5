"""What several test files need."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest

import scened

ROOT = Path(__file__).parents[3]


@contextlib.contextmanager
def refused(reason):
    with pytest.raises(scened.Error) as caught:
        yield caught
    assert caught.value.reason == reason, caught.value


def run(*command, status=0, cwd=None, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def block(*calls, scene="Test"):
    """The lines of a scene block, each call a tool and its arguments."""
    records = [
        {"op": "begin", "schemaVersion": 1, "scene": scene},
        *(
            {"op": "tool", "seq": seq, "tool": tool, "args": args}
            for seq, (tool, args) in enumerate(calls, 1)
        ),
        {"op": "end", "lastSeq": len(calls)},
    ]
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return ["```ms-scene-v1\n", *lines, "```\n"]


def markers(count):
    return [("addMarker", {"time": time, "label": f"é{time}"}) for time in range(count)]


def marker_times(session):
    return sorted(marker["time"] for marker in session.get("comp-1").content["markers"].values())
