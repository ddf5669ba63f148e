#!/usr/bin/env python3
"""Rewrites models.tsv from LiteLLM's model_prices_and_context_window.json, whose path is the one argument.

It keeps which models are listed, and the rows that the source does not have.
"""

import datetime
import json
import re
import sys
from pathlib import Path
from typing import Any

TABLE = Path(__file__).with_name("models.tsv")
COLUMNS = "# model\tlisted\twindow\tmax_output\tinput\tcached_input\tcache_write\toutput\tthinking"
# LiteLLM's names for the providers, with Marina's.
PROVIDERS = {name: name for name in ("anthropic", "openai", "azure", "gemini", "groq", "deepseek", "xai", "mistral")} | {
    "bedrock_mantle": "bedrock",
    "vertex_ai": "vertex",
    "vertex_ai-language-models": "vertex",
    "vertex_ai-anthropic_models": "vertex",
}
NOT_FOR_CODE = re.compile(r"audio|search|realtime|robotics|voxtral|image|tts|live|beta|exp|^ft:")


def name_of(key: str, facts: dict[str, Any]) -> str | None:
    """None for a model that no coder can use, and for a region's own price."""
    provider = PROVIDERS.get(facts.get("litellm_provider", ""))
    if not provider or facts.get("mode") not in ("chat", "responses") or not facts.get("supports_function_calling"):
        return None
    model = key.removeprefix(facts["litellm_provider"].split("-")[0] + "/")
    is_priced = all(facts.get(field) for field in ("input_cost_per_token", "output_cost_per_token", "max_input_tokens", "max_output_tokens"))
    is_retired = facts.get("deprecation_date", "9") < datetime.date.today().isoformat()
    if not is_priced or is_retired or NOT_FOR_CODE.search(model) or ("/" in model and provider != "groq"):
        return None
    return f"{provider}/{model}"


def figures(facts: dict[str, Any]) -> list[str]:
    # Where longer prompts cost more, the window ends at that point, so that the price holds throughout.
    steps = [int(found[1]) * 1000 for field in facts if (found := re.fullmatch(r"input_cost_per_token_above_(\d+)k_tokens", field))]
    fresh = facts["input_cost_per_token"]
    cached, written = (facts.get(f"cache_{use}_input_token_cost") or fresh for use in ("read", "creation"))
    dollars = [f"{price * 1e6:g}" for price in (fresh, cached, written, facts["output_cost_per_token"])]
    thinking = "adaptive" if facts.get("supports_adaptive_thinking") else "yes" if facts.get("supports_reasoning") else "no"
    return [str(int(min([facts["max_input_tokens"], *steps]))), str(int(facts["max_output_tokens"])), *dollars, thinking]


def main(source: Path) -> None:
    lines = [line.split("\t") for line in TABLE.read_text().splitlines() if not line.startswith("#")]
    rows = {name: rest for name, *rest in lines}
    for key, facts in json.loads(source.read_bytes()).items():
        if name := name_of(key, facts):
            rows[name] = [rows.get(name, ["no"])[0], *figures(facts)]
    TABLE.write_text("\n".join([COLUMNS, *("\t".join([name, *rows[name]]) for name in sorted(rows)), ""]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
