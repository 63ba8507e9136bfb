"""Tool retrieval among hundreds of tools: python benchmarks/tools.py FOLDER

FOLDER holds tools.jsonl.gz (`name`, `description`, `parameters`) and queries.jsonl.gz (`query`,
`tool`). The tools are allowed for employees, and each query opens a conversation.
"""

import argparse
import gzip
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import django


def read(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def allow(tools):
    from support.models import AddedTool
    from support.providers.base import ToolSpec
    from support.search.tools import vectors_of
    from support.tools.mcp import name_of

    for tool in tools:
        spec = ToolSpec(name_of("x", tool["name"]), tool["description"], tool["parameters"])
        AddedTool.objects.create(
            name=spec.name,
            server="x",
            remote_name=tool["name"],
            description=spec.description,
            schema=json.dumps(spec.schema),
            digest="same",
            allowed_digest="same",
            audience="employees",
            vectors=vectors_of(spec),
        )


def report(label, queries):
    from django.conf import settings
    from tokenizers import Tokenizer

    from support.guardrail import Caller
    from support.tools import registry
    from support.tools.mcp import name_of

    tokenizer = Tokenizer.from_file(
        str(next(Path(settings.SUPPORT_EMBEDDINGS_DIR).rglob("tokenizer.json")))
    )
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def tokens(specs):
        return len(tokenizer.encode(json.dumps([vars(spec) for spec in specs])))

    caller = Caller(0, permissions=frozenset({"support.use_it_desk"}))
    available = [tool.spec for tool in registry.available_to(caller, "it")]
    found, sizes, times = 0, [], []
    for query in queries:
        started = time.perf_counter()
        offered = registry.offered_to(caller, "it", query["query"])
        times.append(time.perf_counter() - started)
        found += name_of("x", query["tool"]) in [spec.name for spec in offered]
        sizes.append(tokens(offered))
    whole = tokens(available)
    print(
        f"{label}: right tool offered for {found / len(queries):.1%} of {len(queries):,} queries "
        f"among {len(available)} tools; {1 - statistics.mean(sizes) / whole:.1%} fewer tokens "
        f"({1 - max(sizes) / whole:.1%} at worst); {statistics.median(times) * 1000:.0f} ms median"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as data_dir:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            ENV_FILE=os.devnull,
            DATA_DIR=data_dir,
            DATABASE_URL="",
        )
        django.setup()
        from django.conf import settings
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        allow(read(folder / "tools.jsonl.gz"))
        queries = read(folder / "queries.jsonl.gz")
        report("Keywords and embeddings", queries)
        settings.SUPPORT_EMBEDDINGS = False
        report("Keywords alone", queries)


if __name__ == "__main__":
    main()
