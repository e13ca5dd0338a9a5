"""`rose mcp` as a process, through the SDK's own client."""

import base64
import os
import re
import sys

import anyio
from mcp import Client, StdioServerParameters

from rose_ros import Rose
from rose_ros.sources.photos import load_photo


def test_an_agent_finds_a_thing_names_it_and_cannot_forget(tmp_path, videos, words):
    with Rose(tmp_path) as rose:
        rose.index([videos["cup"], videos["park"]])
    arguments = ["-m", "rose_ros.cli", "mcp", "--memory", str(tmp_path)]

    async def talk():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as agent:
            tools = (await agent.list_tools()).tools
            assert {tool.name for tool in tools} == {"search", "places", "teach", "reject", "objects"}
            assert not any("replace" in tool.input_schema["properties"] for tool in tools)

            text, picture = (await agent.call_tool("search", {"text": "a cup of coffee"})).content
            assert text.text.startswith("SEEN at 1.") and len(text.text) < 600
            assert load_photo(base64.b64decode(picture.data)).image.shape == (384, 512, 3)
            cup, other = re.findall(r"match (\S+)", text.text)
            assert not (await agent.call_tool("teach", {"name": "mine", "match_ids": [cup]})).is_error
            assert not (await agent.call_tool("reject", {"name": "mine", "match_ids": [other]})).is_error
            assert (await agent.call_tool("objects", {})).content[0].text == "mine"

            text, _ = (await agent.call_tool("places", {"text": "mine"})).content
            assert text.text.startswith("SEEN") and "position is not known" in text.text
            (text,) = (await agent.call_tool("places", {"text": "a piano"})).content
            assert text.text.startswith("NOT SEEN")
            refusal = await agent.call_tool("search", {"text": "a cup", "since": "soonish"})
            assert refusal.is_error and "soonish" in refusal.content[0].text

    anyio.run(talk)
