"""Pipes a model's tokens into a timeline, and lets the model repair what failed.

    scened serve &
    python examples/token_stream.py --base-url URL --model NAME "A title card that fades in"

URL is the root of any OpenAI-compatible API, the part before `/chat/completions`. Its key, if it
needs one, comes from OPENAI_API_KEY.
"""

import argparse
import json
import os
import sys
import urllib.request
from collections.abc import Iterator
from uuid import uuid4

import scened

REPAIR_TURNS = 2


def reply(base_url: str, model: str, messages: list[dict[str, str]]) -> Iterator[str]:
    """Yields the model's answer as it is generated, and then adds it to `messages`."""
    request = urllib.request.Request(
        f"{base_url.rstrip('/')}/chat/completions",
        json.dumps({"model": model, "messages": messages, "stream": True}).encode(),
        {"Content-Type": "application/json"},
    )
    if key := os.environ.get("OPENAI_API_KEY"):
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    tokens = []
    with urllib.request.urlopen(request, timeout=300) as response:
        for line in response:
            field, _, data = line.strip().partition(b":")
            if field != b"data" or data.strip() == b"[DONE]":
                continue
            chunk = json.loads(data)
            if "error" in chunk:
                raise OSError(f"the model failed: {chunk['error']}")
            for choice in chunk["choices"]:
                tokens.append(choice["delta"].get("content") or "")
                yield tokens[-1]
    messages.append({"role": "assistant", "content": "".join(tokens)})


def direct(client: scened.Client, options: argparse.Namespace) -> scened.RunSummary:
    session = client.session(options.session, agent="director")
    messages = [
        {"role": "system", "content": client.protocol().prompt},
        {"role": "user", "content": options.request},
    ]
    # The turns share a step, so one undo takes back the first try and its repairs.
    step_id = uuid4().hex
    for _ in range(1 + REPAIR_TURNS):
        tokens = reply(options.base_url, options.model, messages)
        stream = session.stream(tokens, echo_chat=True, step_id=step_id)
        for event in stream:
            match event:
                case scened.Chat(text):
                    print(text, end="", flush=True)
                case scened.Record(problem=scened.Problem(message=message)):
                    print(f"  ! {message}")
        summary = stream.finish()
        print(f"\n-- {summary.executed} ran, {summary.failed + summary.skipped} did not")
        # A reply in the wrong fence has no failed record to warn of, but it has feedback.
        if not summary.warning and (summary.executed or not summary.feedback):
            break
        messages.append({"role": "user", "content": summary.feedback})
    return summary


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Pipes a model's tokens into a timeline.")
    parser.add_argument("--base-url", required=True, help="the root of an OpenAI-compatible API")
    parser.add_argument("--model", required=True)
    parser.add_argument("--session", default="token-stream")
    parser.add_argument("request", help="what the model should build")
    options = parser.parse_args()
    try:
        with scened.Client() as client:
            sys.exit(direct(client, options).warning or 0)
    except (scened.Error, OSError) as error:
        sys.exit(str(error))
