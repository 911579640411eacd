"""Calls a provider through the real OpenAI or Anthropic SDK, which finds it by its usual variables.

The argument is a JSON list of calls, which run side by side. Each gets one line of JSON, with what the SDK gave.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import anthropic
import openai

Json = dict[str, Any]
QUESTION = "Weather in Paris?"
CITY = {"type": "object", "properties": {"city": {"type": "string", "enum": ["Paris", "Oslo"]}}, "required": ["city"]}
MOST_TOKENS = 60


def chat(options: Json, wants_tool: bool) -> Any:
    if wants_tool:
        options["tools"] = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
        options |= {"tool_choice": "required", "parallel_tool_calls": False}
    question: Any = {"role": "user", "content": QUESTION}
    return openai.OpenAI().chat.completions.create(messages=[question], max_tokens=MOST_TOKENS, **options)


def messages(options: Json, wants_tool: bool) -> Any:
    if wants_tool:
        options |= {"tools": [{"name": "weather", "input_schema": CITY}], "tool_choice": {"type": "any"}}
    question: Any = {"role": "user", "content": QUESTION}
    return anthropic.Anthropic().messages.create(messages=[question], max_tokens=MOST_TOKENS, **options)


def responses(options: Json, wants_tool: bool) -> Any:
    if wants_tool:
        options |= {"tools": [{"type": "function", "name": "weather", "parameters": CITY}], "tool_choice": "required"}
    return openai.OpenAI().responses.create(input=QUESTION, max_output_tokens=MOST_TOKENS, **options)


WIRES = {"chat": chat, "messages": messages, "responses": responses}


def output_in(event: Json) -> str:
    """Gives the text or the tool arguments that one event of any wire brings."""
    delta = event["choices"][0]["delta"] if event.get("choices") else event.get("delta", {})
    if isinstance(delta, str):
        return delta
    arguments = [call["function"].get("arguments") for call in delta.get("tool_calls") or []]
    pieces = [delta.get("content"), delta.get("text"), delta.get("partial_json"), *arguments]
    return "".join(piece or "" for piece in pieces)


def make(call: Json) -> Json:
    # With no randomness, a real model gives the same answer twice.
    options = {"model": call["model"], "stream": call["stream"], "extra_body": {"temperature": 0}}
    if "timeout" in call:
        options["timeout"] = call["timeout"]
    try:
        reply = WIRES[call["wire"]](options, call.get("tool", False))
        if call["stream"]:
            return {"streamed": "".join(output_in(event.to_dict(warnings=False)) for event in reply)}
        return {"whole": reply.to_dict(warnings=False)}
    except (openai.APIError, anthropic.APIError) as error:
        return {"error": str(error)}


if __name__ == "__main__":
    calls = json.loads(sys.argv[1])
    with ThreadPoolExecutor(len(calls)) as threads:
        for result in threads.map(make, calls):
            print(json.dumps(result))
