"""Usage: bundle.py ZIP FILE...: stores each file from a multiple of 64 KiB on."""
import struct
import sys
import zipfile

with open(sys.argv[1], "wb") as out, zipfile.ZipFile(out, "w") as bundle:
    for name in sys.argv[2:]:
        member = zipfile.ZipInfo("lib/" + name)
        padding = -(out.tell() + 34 + len(member.filename)) % 65536
        member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
        with open(name, "rb") as content:
            bundle.writestr(member, content.read())
