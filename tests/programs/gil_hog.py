"""One thread keeps the GIL for good, in a call that sleeps, and so another waits for it."""
import ctypes
import threading
import time


def hog() -> None:
    ctypes.PyDLL(None).pause()


threading.Thread(target=hog, name="hog").start()
while True:
    time.sleep(0.001)
