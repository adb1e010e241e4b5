#!/usr/bin/env python3
"""Usage: embed.py OUTPUT.c SOURCE...

Joins the sources in web/ into the texts that assets.h declares. The modules become one, in the
order given, so their top-level names have to differ.
"""
import base64
import hashlib
import re
import sys
from pathlib import Path


def compact(text: str) -> str:
    """Drops indentation, and the comments that start a line."""
    text = re.sub(r"^\s*(//[^\n]*|/\*.*?\*/)", "", text, flags=re.MULTILINE | re.DOTALL)
    return "".join(f"{line.strip()}\n" for line in text.splitlines() if line.strip())


def join(sources: list[Path], suffix: str) -> str:
    text = "".join(path.read_text("utf-8") for path in sources if path.suffix == suffix)
    return compact(re.sub(r"^(import [^;]*;|export )", "", text, flags=re.MULTILINE))


def policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def define(name: str, text: str) -> str:
    return f"const unsigned char {name}[] = {{ {','.join(map(str, text.encode()))},0 }};\n"


def main(output: Path, sources: list[Path]) -> None:
    picture = [path for path in sources if path.stem == "picture"]
    sources = [path for path in sources if path not in picture]
    page = join(sources, ".html")
    for name, text in ("STYLE", join(sources, ".css")), ("SCRIPT", join(sources, ".js")):
        page = page.replace(f"@{name}_HASH@", policy_hash(text)).replace(f"@{name}@", text)
    pieces = zip(("page_before_title", "page_before_profile", "page_end"),
                 re.split("@TITLE@|@PROFILE@", page))
    output.write_text('#include "report/page/assets.h"\n' +
                      "".join(define(name, text) for name, text in pieces) +
                      define("picture_script", join(picture, ".js")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(source) for source in sys.argv[2:]])
