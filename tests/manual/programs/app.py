"""The manual's app.py: two threads parse and compress text."""
import threading
import zlib


def parse(text: str) -> list[int]:
    numbers = []
    for word in text.split():
        numbers.append(int(word) * 7919 % 65521)
    return numbers


class Archive:
    def store(self, numbers: list[int]) -> int:
        return len(zlib.compress(repr(numbers).encode()))


def work() -> None:
    text = " ".join(map(str, range(50000)))
    for _ in range(10):
        Archive().store(parse(text))


threading.Thread(target=work, name="worker").start()
work()
