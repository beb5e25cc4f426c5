"""Four agents build one dashboard at the same time, while a mirror follows it as a UI would.

    scened serve &
    python examples/dashboard.py

The agents are scripted, so no model is needed. Each writes its own part of the one scene, and
`base_version` settles the title, which they all want: the first one wins, and the rest are told.
"""

import argparse
import asyncio
import json
from uuid import uuid4

import scened

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]
SERIES: dict[str, list[float]] = {
    "revenue": [41, 44, 52, 49, 58, 63],
    "signups": [310, 295, 420, 515, 480, 610],
    "churn": [3.1, 2.9, 2.7, 2.8, 2.4, 2.2],
}
SUMMARY = "Revenue grew by half in six months, signups doubled, and churn fell to 2.2%."
THINKING = 0.05


async def analyst(session: scened.AsyncSession, board: scened.Handle, metric: str) -> None:
    """Adds a Vega-Lite chart, and fills it row by row."""
    chart = {
        "mark": "line",
        "data": {"values": []},
        "encoding": {
            "x": {"field": "month", "type": "ordinal", "sort": None},
            "y": {"field": metric, "type": "quantitative"},
        },
    }
    # The scene may have moved on since `board`, which is no clash at a path of this agent's own.
    addition = [{"op": "add", "path": f"/charts/{metric}", "value": chart}]
    await session.patch(board.id, addition, mode="json_patch", base_version=board.version)

    for month, value in zip(MONTHS, SERIES[metric], strict=True):
        await asyncio.sleep(THINKING)
        row = {"month": month, metric: value}
        await session.patch(board.id, {f"/charts/{metric}/data/values": [row]}, mode="append")

    try:
        await session.patch(board.id, {"title": f"Half-year {metric}"}, base_version=board.version)
    except scened.Error as error:
        if error.reason != "PATH_CONFLICT":
            raise
        print(f"{session.agent} gives way: {error.message}")


async def writer(session: scened.AsyncSession, board: scened.Handle) -> None:
    """Streams the summary word by word."""
    for index, word in enumerate(SUMMARY.split()):
        await asyncio.sleep(THINKING / 2)
        await session.patch(board.id, {"/summary": f" {word}" if index else word}, mode="append")


async def show(mirror: scened.AsyncMirror, scene_id: str) -> None:
    async for scenes in mirror:
        board = scenes[scene_id]
        rows = sum(len(chart["data"]["values"]) for chart in board.content["charts"].values())
        print(f"v{board.version:<3}{rows:>3} rows  {board.content['summary']}")


async def main(session_id: str) -> None:
    async with scened.AsyncClient() as client:
        planner = client.session(session_id, agent="planner")
        board = await planner.create("dashboard", {"title": "", "summary": "", "charts": {}})

        async with planner.mirror(board.id) as mirror:
            showing = asyncio.create_task(show(mirror, board.id))
            await asyncio.gather(
                writer(client.session(session_id, agent="writer"), board),
                *(
                    analyst(client.session(session_id, agent=f"{metric}-analyst"), board, metric)
                    for metric in SERIES
                ),
            )
            done = await planner.patch(board.id, {"done": True})
            scenes = await mirror.wait(done.revision)
        await showing
        print(json.dumps(scenes[board.id].content))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Parallel agents build a dashboard.")
    parser.add_argument("--session", default=f"dashboard-{uuid4().hex[:8]}")
    asyncio.run(main(parser.parse_args().session))
