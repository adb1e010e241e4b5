#!/usr/bin/env python3
"""Usage: embed.py OUTPUT.c SOURCE...

Joins the sources in web/ into the texts that assets.h declares. A script and the modules that it
imports become one, so their top-level names have to differ.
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


def with_imports(module: Path, ordered: list[Path]) -> list[Path]:
    """Appends the module to `ordered`, after those that it needs."""
    if module not in ordered:
        for name in re.findall(r'^import [^;]*"(.*)";', module.read_text("utf-8"), re.MULTILINE):
            with_imports(module.parent / name, ordered)
        ordered.append(module)
    return ordered


def policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def define(name: str, text: str) -> str:
    return f"const unsigned char {name}[] = {{ {','.join(map(str, text.encode()))},0 }};\n"


def main(output: Path, sources: list[Path]) -> None:
    scripts = {path.stem: join(with_imports(path, []), ".js")
               for path in sources if path.stem in ("cut_off", "main", "picture")}
    page = join(sources, ".html")
    for name, text in (("STYLE", join(sources, ".css")), ("CUT_OFF", scripts["cut_off"]),
                       ("SCRIPT", scripts["main"])):
        page = page.replace(f"@{name}_HASH@", policy_hash(text)).replace(f"@{name}@", text)
    pieces = zip(("page_before_title", "page_before_profile", "page_end"),
                 re.split("@TITLE@|@PROFILE@", page))
    output.write_text('#include "report/page/assets.h"\n' +
                      "".join(define(name, text) for name, text in pieces) +
                      define("picture_script", scripts["picture"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(source) for source in sys.argv[2:]])
