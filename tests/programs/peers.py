"""Threads that wait for good, each for another kind of peer. Each is named after its function."""
import os
import select
import socket
import subprocess
import threading


def pair() -> None:
    ours, theirs = socket.socketpair()
    subprocess.Popen("cat", stdin=theirs)
    theirs.close()
    ours.recv(1)


def serve() -> None:
    accepted.recv(1)


def ask() -> None:
    client.recv(1)


def choose() -> None:
    select.select([server], [], [])


def enter() -> None:
    os.mkfifo("fifo")
    os.open("fifo", os.O_RDONLY)


server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
server.bind("door")
server.listen()
client.connect("door")
accepted, _ = server.accept()
for work in pair, serve, ask, choose, enter:
    threading.Thread(target=work, name=work.__name__).start()
