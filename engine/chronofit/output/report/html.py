"""The report as one HTML file, with no script and nothing to fetch."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape

from chronofit.output.report.content import Block, Heading, Source, Table
from chronofit.results import Finding

ALERT = "#c0281c"
_STYLE = f"""
body {{ font: 11pt/1.45 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em;
  color: #111; background: #fff }}
h2 {{ border-bottom: 1px solid #ccc; margin-top: 1.8em; break-after: avoid }}
img {{ width: 49% }}
.doubt {{ color: {ALERT} }}
.table {{ overflow-x: auto; margin-bottom: 1.5em }}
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
        case Table(number, title, body):
            caption = f"<p><b>Table {number}</b><br><i>{escape(title)}</i></p>"
            return f'<div class="table">{caption}{body.html()}</div>'
        case Source(entry):
            return f'<p class="source">{with_italics(entry)}</p>'
        case str():
            return f"<p>{escape(block)}</p>"
    images = (
        f'<img alt="{escape(item.description)}" '
        f'src="data:image/png;base64,{b64encode(item.png).decode()}">'
        for item in block
    )
    return f"<p>{' '.join(images)}</p>"
