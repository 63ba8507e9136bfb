"""Compares one refund's cost here and in another checkout: python -m benchmarks.against PATH

Each checkout has its own process and its own database. They take turns, so that both meet the same
machine. The other checkout runs on this environment's packages.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, nullcontext

from benchmarks.run import fake_model, throwaway_postgres
from tests.processes import ROOT, Installation, scratch_database

# Turns are short, because a shared machine changes its speed from one second to the next.
ROUNDS, BATCH = 150, 3

# It uses only what every release has, and answers each line of input with the cost of two
# batches: one without the work that keeps replies to the records, and one with it.
CHILD = f"""
import json, sys, time
import django
django.setup()
from django.core.management import call_command
call_command("migrate", verbosity=0)
from contextlib import nullcontext
import benchmarks.ours
from support import demo
demo.seed("bench")
ours = benchmarks.ours.Countersign()
unchecked = getattr(benchmarks.ours, "unchecked", nullcontext)
def batch():
    requests = [ours.request() for _ in range({BATCH})]
    cpu, wall = time.process_time(), time.perf_counter()
    for text in requests:
        ours.refund(text)
    return [time.process_time() - cpu, time.perf_counter() - wall]
for _ in sys.stdin:
    with unchecked():
        rest = batch()
    print(json.dumps(rest + batch()), flush=True)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", help="such as a `git worktree` of an earlier release")
    parser.add_argument("--postgres", metavar="URL", help="make scratch databases on this server")
    options = parser.parse_args()
    postgres = nullcontext(options.postgres) if options.postgres else throwaway_postgres()
    with postgres as server_url, fake_model() as model_url, ExitStack() as stack:
        sides = [
            stack.enter_context(side(checkout, server_url, model_url))
            for checkout in (options.checkout, ROOT)
        ]
        _, *rounds = ([batch() for batch in sides] for _ in range(1 + ROUNDS))
    print("| One refund, on PostgreSQL | There | Here | Here over there |\n|---|---|---|---|")
    whole = "with the check, the first search and the request for a person"
    for column, name in enumerate(
        ("CPU time", "Elapsed", f"CPU time {whole}", "Elapsed with those")
    ):
        pairs = [(there[column], here[column]) for there, here in rounds]
        there, here = (statistics.median(each) * 1000 / BATCH for each in zip(*pairs, strict=True))
        ratio = statistics.median(b / a for a, b in pairs)
        print(f"| {name} | {there:.1f} ms | {here:.1f} ms | {ratio:.2f} |")


@contextmanager
def side(checkout, server_url, model_url):
    """Yields a function that runs one batch in this checkout, and returns its seconds."""
    with tempfile.TemporaryDirectory() as folder, scratch_database(server_url) as database_url:
        environment = Installation(
            folder,
            DATABASE_URL=database_url,
            ANTHROPIC_API_KEY="bench",
            ANTHROPIC_BASE_URL=model_url,
            DJANGO_SETTINGS_MODULE="config.settings",
        ).environment
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", CHILD]
        with subprocess.Popen(command, cwd=checkout, env=environment, **pipes) as child:

            def batch():
                print(file=child.stdin, flush=True)
                return json.loads(child.stdout.readline())

            yield batch


if __name__ == "__main__":
    main()
