"""Runs sps-top on a command in tmux, and prints what it shows as an SVG. See `./dev picture`."""
import html
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

COLUMNS, LINES, SECONDS = 100, 26, 9
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 12
GROUND, INK = "#16181d", "#d7dae0"
PALETTE = [GROUND, "#f2777a", "#8cc265", "#e5c07b", "#61afef", "#d38aea", "#56b6c2", INK]
LEVELS = "▁▂▃▄▅▆▇█"


@dataclass
class Style:
    ink: str = INK
    ground: str = GROUND
    bold: bool = False
    faint: bool = False


def restyle(style: Style, codes: str) -> Style:
    for code in (int(text or 0) for text in codes.split(";")):
        if code == 0:
            style = Style()
        elif code in (1, 2):
            style.bold, style.faint = code == 1, code == 2
        elif 30 <= code <= 39:
            style.ink = PALETTE[code - 30] if code < 38 else INK
        elif 40 <= code <= 49:
            style.ground = PALETTE[code - 40] if code < 48 else GROUND
    return style


def capture(command: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["env", "LC_ALL=C.UTF-8", "tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket"]
        subprocess.run([*tmux, "new-session", "-d", "-x", str(COLUMNS), "-y", str(LINES), *command],
                       check=True)
        try:
            time.sleep(SECONDS)
            return subprocess.check_output([*tmux, "capture-pane", "-peN"], encoding="utf-8")
        finally:
            subprocess.run([*tmux, "kill-server"], check=False)


def box(column: int, line: int, width: int, height: float, colour: str) -> str:
    return (f'<rect x="{column * CELL_WIDTH:.1f}" y="{(line + 1 - height) * CELL_HEIGHT:.1f}" '
            f'width="{width * CELL_WIDTH:.1f}" height="{height * CELL_HEIGHT:.1f}" '
            f'fill="{colour}"/>')


def draw(text: str, column: int, line: int, style: Style) -> list[str]:
    """Each word is placed by itself, so that the columns line up in any font."""
    shapes = [box(column, line, len(text), 1, style.ground)] if style.ground != GROUND else []
    for word in re.finditer(f"[{LEVELS}]|[^ {LEVELS}]+", text):
        at = column + word.start()
        if word[0] in LEVELS:
            shapes.append(box(at, line, 1, (LEVELS.index(word[0]) + 1) / 9, style.ink))
            continue
        look = ' font-weight="bold"' * style.bold + ' opacity=".6"' * style.faint
        shapes.append(f'<text x="{at * CELL_WIDTH:.1f}" y="{(line + 1) * CELL_HEIGHT - 5}" '
                      f'fill="{style.ink}"{look}>{html.escape(word[0])}</text>')
    return shapes


def render(screen: str) -> str:
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, LINES * CELL_HEIGHT + 2 * MARGIN
    rows = []
    style = Style()
    for line, content in enumerate(screen.splitlines()):
        column, shapes = 0, []
        for codes, text in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b]+)", content):
            if text:
                shapes += draw(text, column, line, style)
                column += len(text)
            else:
                style = restyle(style, codes)
        rows.append("".join(shapes))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        'font-family="Menlo, DejaVu Sans Mono, Liberation Mono, monospace" font-size="14">',
        f'<rect width="100%" height="100%" rx="8" fill="{GROUND}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})">', *rows, "</g></svg>"])


if __name__ == "__main__":
    print(render(capture(sys.argv[1:])))
