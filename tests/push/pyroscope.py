"""A stand-in for Pyroscope on the loopback address, which enforces the documented API of /ingest.

It works in the current folder. It writes its port to `port`, and refuses connections until `up`
exists. Its arguments say how to treat the first requests: a status, a key of FAILURES, `hang` or
`hang-up`. After `unreadable`, that body fails each time it comes. It adds a line to `stored` for
each profile that it takes, and to `faults` for each rule that is broken.
"""
import gzip
import http.server
import json
import os
import re
import subprocess
import sys
import time
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

NAME = re.compile(r"[\w./-]+\{((?!__)[\w.]+=[^,}]+(,(?!__)[\w.]+=[^,}]+)*)?\}", re.ASCII)
STRINGS, START, DURATION = 6, 9, 10
# Each has the status 422 and the code "unknown".
FAILURES = {
    "outage": "unavailable: no backend is up",
    "rate-limit": "resource_exhausted: too many bytes a second",
    "invalid": "invalid_argument: a bad profile",
    "unreadable": "the profile does not parse",
}
script = sys.argv[1:]
unreadable = set()


class Refusal(Exception):
    pass


def require(condition: object, status: int, rule: str) -> None:
    if not condition:
        raise Refusal(status, rule)


def require_valid(condition: object, rule: str) -> None:
    require(condition, 422, f"invalid_argument: {rule}")


def append(path: str, line: str) -> None:
    with open(path, "a") as file:
        print(line, file=file)


def fields(message: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The number, the value or length, and the bytes of each field of a protocol buffer."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while message[at] >= 0x80:
            value, shift, at = value | (message[at] & 0x7F) << shift, shift + 7, at + 1
        at += 1
        return value | message[at - 1] << shift

    while at < len(message):
        key, value = varint(), varint()
        size = value if key & 7 == 2 else 0
        yield key >> 3, value, message[at:at + size]
        at += size


def read_with_pprof(body: bytes) -> str:
    """The last sample type, the number of samples, and the sum of the last values."""
    Path("body").write_bytes(body)
    run = subprocess.run(["go", "tool", "pprof", "-symbolize=none", "-raw", "body"],
                         capture_output=True, text=True)
    require(run.returncode == 0, 422, run.stderr)
    types, *lines = run.stdout.split("Samples:\n")[1].split("Locations\n")[0].splitlines()
    require_valid("-" not in types, "a dash in a type")
    rows = [line.split(":") for line in lines if re.match(r"[ \d]+:", line)]
    require_valid(len(rows) <= 16000, "too many samples")
    require_valid(all(len(stack.split()) <= 1000 for _, stack in rows), "too deep")
    labels = re.findall(r"(\w+):\[(.*?)\]", "\n".join(lines))
    require_valid(all(len(value.encode()) <= 2048 for _, value in labels), "too long a label")
    require(not {"pid", "tid"} & {key for key, _ in labels}, 422, "a series for each thread")
    sums = [sum(int(values.split()[column]) for values, _ in rows) for column in (0, -1)]
    return f"{types.split()[-1]} {sums[0]} {sums[1]}"


def ingest(path: str, body: bytes) -> str:
    url = urllib.parse.urlsplit(path)
    query = dict(urllib.parse.parse_qsl(url.query, strict_parsing=True))
    require(not url.netloc, 400, "meant for a proxy")
    require(url.path == os.environ.get("PREFIX", "") + "/ingest", 404, url.path)
    require(NAME.fullmatch(query.get("name", "")), 400, "bad name")
    require(query.get("format") == "pprof", 422, "not pprof")
    message = gzip.decompress(body)
    require(len(message) <= 2 * 2**20, 422, FAILURES["rate-limit"])
    numbers = {}
    for number, value, content in fields(message):
        numbers[number] = value
        require_valid(number != STRINGS or content.decode(errors="ignore").encode() == content,
                      "not UTF-8")
    start, duration = numbers.get(START, 0), numbers.get(DURATION, 0)
    require_valid(-3600 < start / 1e9 - time.time() < 600, "outside the window")
    unit = {10: 10**9, 13: 10**6}[len(query["from"])]
    require(abs(int(query["from"]) * unit - start) < 10**9, 400, "from is not the start")
    require(int(query["from"]) < int(query["until"]), 400, "until is not after from")
    return f"{start} {duration} {read_with_pprof(body)} {query['name']}"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status: int, message: str) -> None:
        body = json.dumps({"code": "unknown", "message": f"cannot ingest: {message}"}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        action = "unreadable" if body in unreadable else script.pop(0) if script else None
        if action == "unreadable":
            unreadable.add(body)
        identity = f"{self.headers['Authorization']} {self.headers['X-Scope-OrgID']}"
        if action == "hang":
            self.rfile.read()
        if action in ("hang", "hang-up"):
            self.close_connection = True
        elif action in FAILURES:
            self.answer(422, FAILURES[action])
        elif action:
            self.answer(int(action), f"no, {identity}")
        else:
            try:
                append("stored", f"{ingest(self.path, body)} {identity}")
                self.answer(200, "")
            except Refusal as refusal:
                append("faults", str(refusal))
                self.answer(*refusal.args)


server = http.server.HTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
server.socket.bind(server.server_address)
Path("stored").touch()
Path("faults").touch()
Path("port.new").write_text(str(server.socket.getsockname()[1]))
os.rename("port.new", "port")
while not os.path.exists("up"):
    time.sleep(0.02)
server.server_activate()
server.serve_forever()
