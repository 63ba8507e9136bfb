"""How soon Slack is answered while the model is slow: python -m benchmarks.slack [--postgres URL]

One `serve` process with its worker gets mentions at a steady rate, each as Slack's two events,
whether or not it has answered the last. Each starts a conversation that waits on the model.
"""

import argparse
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from benchmarks.report import Figure, at_most
from benchmarks.run import fake_model, installation
from tests.fakes.slack import BOT, FakeSlack, signed
from tests.processes import eventually

MENTIONS, MODEL_SECONDS = 150, 5


def acknowledge(server, payload, at):
    """Milliseconds from when the event was due to be sent."""
    body, headers = signed(payload)
    time.sleep(max(at - time.monotonic(), 0))
    connection = HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("POST", "/slack/events/", body, headers)
    assert connection.getresponse().status == 200
    connection.close()
    return (time.monotonic() - at) * 1000


def measure(site, rate):
    with FakeSlack() as slack, ThreadPoolExecutor(32) as pool:
        slack.add_person("employee")
        site.environment |= slack.environment
        server = site.serve()
        first = acknowledge(server, slack.events("employee", f"<@{BOT}> Hi")[0], time.monotonic())
        eventually(lambda: slack.messages)

        start = time.monotonic()
        sent = [
            pool.submit(acknowledge, server, event, start + n / rate)
            for n in range(MENTIONS)
            for event in slack.events("employee", f"<@{BOT}> Wait {MODEL_SECONDS}")
        ]
        times = [answer.result() for answer in sent]
        eventually(lambda: len(slack.messages) > MENTIONS, 180)
        server.terminate()
        server.wait()
    threads = {message["thread_ts"] for message in slack.messages}
    assert len(threads) == len(slack.messages) == MENTIONS + 1
    yield Figure("Slack acknowledgement, the first after a start", f"{first:.0f} ms")
    yield Figure("Slack acknowledgement, median", f"{statistics.median(times):.0f} ms")
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    yield at_most("Slack acknowledgement, p99", p99, 300, "{:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL", help="use this server instead of SQLite")
    # By default, twice as many as Slack lets an app answer in one channel.
    parser.add_argument("--rate", type=float, default=2, help="mentions a second")
    options = parser.parse_args()
    with fake_model() as model_url, installation(options.postgres, model_url) as site:
        figures = list(measure(site, options.rate))
    print(*figures, sep="\n")
    return not all(figure.is_met for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
