"""Checks requests against each vendor's SDK types, and has that SDK read a turn of the stand-in.

The stand-in's URL is the argument, and the cases come on stdin. It prints a line for each that passes.
"""

import collections.abc
import json
import sys
import types
import typing

import anthropic
import groq
import ollama
import openai
import typing_extensions as hints
from anthropic.types import message_create_params
from google import genai
from groq.types.chat import completion_create_params as groq_params
from mistralai.client import Mistral
from mistralai.client import models as mistral_models
from ollama._types import ChatRequest
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params

URL = sys.argv[1]
ASKED = [{"role": "user", "content": "Hi."}]
STRICT = {"api_key": "key", "_strict_response_validation": True}


def faults(value, kind, path):
    """The SDKs' request types are typed dicts, which check nothing by themselves."""
    origin, inner = hints.get_origin(kind), hints.get_args(kind)
    if hasattr(kind, "__value__"):
        return faults(value, kind.__value__, path)
    if origin in (hints.Required, hints.NotRequired, hints.Annotated):
        return faults(value, inner[0], path)
    if origin in (typing.Union, types.UnionType):
        return min((faults(value, one, path) for one in inner), key=len)
    if hints.is_typeddict(kind) and isinstance(value, dict):
        fields = hints.get_type_hints(kind, include_extras=True)
        required = [name for name, own in fields.items() if hints.get_origin(own) is hints.Required]
        found = [f"{path} lacks {name}" for name in required if name not in value]
        for name, own in value.items():
            found += faults(own, fields[name], f"{path}.{name}") if name in fields else [f"{path} has no field {name}"]
        return found
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence) and isinstance(value, list):
        return [fault for at, own in enumerate(value) for fault in faults(own, inner[0], f"{path}[{at}]")]
    if origin is dict and isinstance(value, dict):
        return [fault for name, own in value.items() for fault in faults(own, inner[1], f"{path}.{name}")]
    is_literal = origin is typing.Literal and value in inner
    is_plain = kind in (object, str, int, float, bool, type(None)) and isinstance(value, kind)
    # A union's nearest member is the one with the fewest faults, and a wrong type is the farthest.
    return [] if is_literal or is_plain else [f"{path} is {value!r:.60}, not {kind!r:.100}"] * 9


def require_type(request, kind):
    found = faults(request, kind, "request")
    assert not found, set(found)
    assert faults(request | {"made_up": 1}, kind, "request")


def require_kept(given, parsed, path="request"):
    """These SDKs' models drop a field that they do not know."""
    if isinstance(given, dict) and isinstance(parsed, dict):
        for name in given.keys() - {"parameters"}:
            assert name in parsed, f"{path} has no field {name}"
            require_kept(given[name], parsed[name], f"{path}.{name}")
    elif isinstance(given, list):
        for at, own in enumerate(given):
            require_kept(own, parsed[at], f"{path}[{at}]")


def chat_turn(deltas):
    arguments = collections.defaultdict(str)
    for call in (call for delta in deltas for call in delta.tool_calls or []):
        arguments[call.index] += call.function.arguments
    text = "".join(delta.content for delta in deltas if isinstance(delta.content, str))
    return text, [json.loads(own) for own in arguments.values()]


def of_anthropic(requests):
    for request in requests:
        require_type(request, message_create_params.MessageCreateParamsStreaming)
    with anthropic.Anthropic(base_url=URL, **STRICT).messages.stream(model="m", max_tokens=9, messages=ASKED) as stream:
        thinking, text, *calls = stream.get_final_message().content
    assert thinking.signature
    return text.text, [call.input for call in calls]


def of_openai(requests):
    for request in requests:
        require_type(request, completion_create_params.CompletionCreateParamsStreaming)
    chunks = openai.OpenAI(base_url=f"{URL}/v1", **STRICT).chat.completions.create(model="m", messages=ASKED, stream=True)
    return chat_turn([choice.delta for chunk in chunks for choice in chunk.choices])


def of_openai_responses(requests):
    for request in requests:
        require_type(request, response_create_params.ResponseCreateParamsStreaming)
    with openai.OpenAI(base_url=f"{URL}/v1", **STRICT).responses.stream(model="m", input="Hi.") as stream:
        response = stream.get_final_response()
    return response.output_text, [json.loads(item.arguments) for item in response.output if item.type == "function_call"]


def of_groq(requests):
    for request in requests:
        require_type(request, groq_params.CompletionCreateParams)
    chunks = groq.Groq(base_url=URL, **STRICT).chat.completions.create(model="m", messages=ASKED, stream=True)
    return chat_turn([choice.delta for chunk in chunks for choice in chunk.choices])


def of_gemini(requests):
    fields = {"contents": genai.types.Content, "tools": genai.types.Tool, "systemInstruction": genai.types.Content, "generationConfig": genai.types.GenerationConfig}
    for name, value in (field for request in requests for field in request.items()):
        for one in value if isinstance(value, list) else [value]:
            fields[name].model_validate_json(json.dumps(one))
    client = genai.Client(api_key="key", http_options={"base_url": URL, "api_version": "v1beta"})
    parts = [part for chunk in client.models.generate_content_stream(model="m", contents="Hi.") for part in chunk.parts]
    return "".join(part.text or "" for part in parts if not part.thought), [part.function_call.args for part in parts if part.function_call]


def of_mistral(requests):
    for request in requests:
        require_kept(request, mistral_models.ChatCompletionStreamRequest.model_validate(request).model_dump(by_alias=True))
    events = Mistral(api_key="key", server_url=f"{URL}/mistral").chat.stream(model="m", messages=ASKED)
    return chat_turn([choice.delta for event in events for choice in event.data.choices])


def of_ollama(requests):
    """The SDK lags behind its server, which also takes `truncate`, `shift` and the ids of calls."""
    for request in requests:
        assert len(ChatRequest.model_validate(request).messages) == len(request["messages"])
    messages = [chunk.message for chunk in ollama.Client(host=f"{URL}/ollama").chat(model="m", messages=ASKED, stream=True)]
    return "".join(own.content for own in messages), [call.function.arguments for own in messages for call in own.tool_calls or []]


for case in json.load(sys.stdin):
    turn = globals()["of_" + case["provider"].replace("-", "_")](case["requests"])
    assert turn == ("Looking, café ☕", [{"action": "read"}, {"path": "é"}]), (case["provider"], turn)
    print(case["provider"])
