"""Usage: scenes.py SCENE [AMOUNT [THREADS]]. AMOUNT is in seconds of CPU time for each thread."""
import asyncio
import ctypes
import os
import random
import sys
import threading
import time

AMOUNT = float(sys.argv[2]) if len(sys.argv) > 2 else 0.3
THREADS = int(sys.argv[3]) if len(sys.argv) > 3 else 0
PIPE = os.pipe()


def rounds(seconds=AMOUNT):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield random.randrange(500, 1500)


def spin(seconds=AMOUNT):
    for count in rounds(seconds):
        for _ in range(10 * count):
            pass


# A function whose name begins with a letter is called only by one with that letter, or by turns().
def a3(x):
    return x + 1


def a2(x):
    return a3(x)


def a1(x):
    return a2(x)


def b3(x):
    return x - 1


def b2(x):
    yield b3(x)


def b1(x):
    return sum(b2(x))


class C:
    def __init__(self, x):
        self.x = self.c2(x)

    def c2(self, x):
        return max((x, 0), key=c3)


def c3(x):
    return -x


def turns():
    for count in rounds():
        for x in range(count):
            a1(x)
            b1(x)
            C(x)


def chains():
    threads = [threading.Thread(target=turns) for _ in range(THREADS)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if not threads:
        turns()


def light(count):
    for _ in range(count): pass  # noqa: E701


def heavy(count):
    for _ in range(count): pass  # noqa: E701 once
    for _ in range(count * 2): pass  # noqa: E701 twice


def shares():
    for count in rounds():
        light(20 * count)
        heavy(20 * count)


class Outer:
    class Größe:
        @staticmethod
        def method(
            text="""
def decoy():""",
        ):
            def inner():
                spin()  # the line in inner
            (lambda: inner())()


def names():
    Outer.Größe.method()


def produce():
    yield spin(AMOUNT / 2)


def relay():
    yield from produce()


async def awaited():
    await asyncio.sleep(0)
    spin(AMOUNT / 2)


async def task():
    await awaited()


def resumed():
    list(relay())
    asyncio.run(task())


def catch():
    try:
        yield
    except KeyError:
        yield spin()


def pass_on():
    yield from catch()


def thrown():
    generator = pass_on()
    next(generator)
    generator.throw(KeyError)


def stranger():
    ctypes.CDLL("./stranger.so").run_stranger(ctypes.pythonapi.Py_IsInitialized)


def compare(_a, _b):
    spin()
    return 0


def callback():
    as_c = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, as_c)


def in_child():
    spin()
    os._exit(0)


def forks():
    if not os.fork():
        in_child()
    os.wait()


def work_a():
    for _ in range(40000):
        pass


def work_b():
    for _ in range(40000):
        pass


def reuse():
    """Each function is freed before the next is made, which mostly gets all of its addresses."""
    for number, _ in enumerate(rounds()):
        letter = "ab"[number % 2]
        space = {"work": globals()["work_" + letter]}
        exec(compile(f"def made_{letter}():\n work()", f"made_{letter}.py", "exec"), space)
        space.pop("made_" + letter)()


def descend(depth):
    return descend(depth - 1) if depth else spin()


def deep():
    descend(500)


def nap(done):
    done.wait()


def threads():
    done = threading.Event()
    napper = threading.Thread(target=nap, args=(done,), name="a napper with a long name")
    rivals = [threading.Thread(target=spin, name=f"rival-{number}") for number in (1, 2)]
    vars(rivals[1])  # now it has a dict
    for thread in (napper, *rivals):
        thread.start()
    for thread in rivals:
        thread.join()
    done.set()


def doze_a():
    time.sleep(0.0003)


def doze_b():
    os.read(PIPE[0], 1)


def doze():
    """Waits that are over before the recorder hears of them, until there is a file `enough`."""
    questions, ask = os.pipe()

    def answer():
        while os.read(questions, 1):
            time.sleep(0.0003)
            os.write(PIPE[1], b".")
    threading.Thread(target=answer, daemon=True).start()
    while not os.path.exists("enough"):
        doze_a()
        os.write(ask, b"?")
        doze_b()


def forever():
    print("ready", flush=True)
    spin(600)


for scene in sys.argv[1].split(","):
    globals()[scene]()
