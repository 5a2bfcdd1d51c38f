"""The report as one HTML file, with no script and nothing to fetch."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape

from chronofit.output.report.blocks import ALERT, Block, Heading, Picture, Source, Table
from chronofit.results import Finding

MOST_LETTERS = 70
"""A table with longer rows is set smaller."""
_STYLE = f"""
body {{ font: 11pt/1.45 system-ui, sans-serif; max-width: 52em; margin: 2em auto; padding: 0 1em;
  color: #111; background: #fff }}
h2 {{ border-bottom: 1px solid #ccc; margin-top: 1.8em; break-after: avoid }}
img {{ max-width: 100% }}
figure {{ margin: 1.2em 0; break-inside: avoid }}
figure p {{ margin: 0.4em 0 }}
.doubt {{ color: {ALERT} }}
.table {{ overflow-x: auto }}
.crowded th, .crowded td {{ font-size: 9.5pt !important; padding: 2pt 4pt !important }}
.source {{ padding-left: 2em; text-indent: -2em }}
"""


def with_italics(entry: str) -> str:
    return re.sub(r"\*([^*]+)\*", r"<i>\1</i>", escape(entry, quote=False))


def page(title: str, blocks: Sequence[Block]) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n<body>\n"
        + "\n".join(map(_element, blocks))
        + "\n</body>\n</html>\n"
    )


def _element(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"<h{level}>{escape(text)}</h{level}>"
        case Finding(headline, detail, tone):
            return f'<p><b class="{tone}">{escape(headline)}</b> {escape(detail)}</p>'
        case Table(title, body, number):
            kind = "table crowded" if body.is_crowded(len, MOST_LETTERS) else "table"
            caption = _caption("Table", number, title)
            return f'<figure class="{kind}">{caption}{body.html()}</figure>'
        case Picture(title, png, width, _, note, number):
            image = (
                f'<img alt="{escape(title)}" style="width:{1.2 * width:.0f}mm" '
                f'src="data:image/png;base64,{b64encode(png).decode()}">'
            )
            note = f"<p><i>Note.</i> {escape(note)}</p>" if note else ""
            return f"<figure>{_caption('Figure', number, title)}{image}{note}</figure>"
        case Source(entry):
            return f'<p class="source">{with_italics(entry)}</p>'
    return f"<p>{escape(block)}</p>"


def _caption(kind: str, number: int, title: str) -> str:
    return f"<figcaption><p><b>{kind} {number}</b><br><i>{escape(title)}</i></p></figcaption>"
