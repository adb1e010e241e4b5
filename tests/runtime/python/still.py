"""Stands still for take_image.c, and tells it where to look. The images have these line numbers."""
import ctypes
import sys
import threading
import time


class Größe:
    def __init__(self):
        next(self.produce())

    def produce(self):
        runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
        print(threading.get_native_id(), runtime, sys.version_info.minor, flush=True)
        yield time.sleep(
            600,
        )


def 走():
    try:
        raise KeyError
    except KeyError:
        Größe()


threading.Thread(target=走, name="a worker").start()
