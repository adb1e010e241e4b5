"""About a second of work for the interpreter and for its modules in C."""
import collections
import json
import re
import zlib


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def main() -> None:
    for turn in range(6):
        rows = [{"id": i, "name": f"word{i * 7919 % 1009} {turn}"} for i in range(30000)]
        text = json.dumps(sorted(rows, key=str))
        counts = collections.Counter(re.findall(r"word\d+", text))
        assert len(json.loads(zlib.decompress(zlib.compress(text.encode())))) > len(counts)
        fibonacci(26)


main()
