"""The report: one HTML file that needs nothing beside it."""

import base64
from collections import Counter
from collections.abc import Mapping
from html import escape
from pathlib import Path

import rsma_gym
from rsma_agents.experiments.report.claims import NOT_REPRODUCED, REPRODUCED, TOLERANCE, WITHIN_NOISE, Claim
from rsma_agents.experiments.report.lab import Exhibit

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem; color: #1c1c1c }
h2 { margin-top: 3rem; border-bottom: 2px solid #ccc } h3 { margin: 2.5rem 0 0.5rem }
img { display: block; width: 100%; max-width: 46rem; margin: auto }
table { border-collapse: collapse; width: 100%; font-size: 0.9rem }
th, td { text-align: left; vertical-align: top; padding: 0.35rem 0.6rem; border-bottom: 1px solid #ddd }
td:nth-child(2) { min-width: 5rem }
td:last-child { white-space: nowrap; font-weight: 600 } nav a { margin-right: 0.7rem; white-space: nowrap }
.reproduced { color: #00694d } .not-reproduced { color: #b2182b } .within-noise { color: #6b5900 }
"""
_METHOD = (
    "Bands and ± are 95% Student intervals over paired seeds. A claim of direction is reproduced when its whole "
    "interval is on the claimed side of zero, and not reproduced when it is all on the other. A quoted figure is "
    f"reproduced when the whole interval is within {TOLERANCE:.0%} of it, and not reproduced when none of it is. "
    "All else is within noise. Verdicts are not corrected for the number of claims."
)


def heading(name: str, exhibit: Exhibit) -> str:
    return f"Fig. {name}: {exhibit.title}" if name.isdigit() else exhibit.title


def html(papers: Mapping[str, tuple[str, Mapping[str, Exhibit]]], pictures: Mapping[str, Path], n_seeds: int) -> str:
    """`papers` maps a paper's title to its introduction and its exhibits by name."""
    body = [f"<h1>The papers’ claims, checked with rsma-gym {escape(rsma_gym.__version__)}</h1>"]
    body.append(f"<p>{n_seeds} seeds. {escape(_METHOD)}</p>")
    for title, (introduction, exhibits) in papers.items():
        if not exhibits:
            continue
        tally = Counter(claim.verdict for exhibit in exhibits.values() for claim in exhibit.claims)
        counts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in (REPRODUCED, NOT_REPRODUCED, WITHIN_NOISE))
        links = " ".join(f'<a href="#{name}">{"Fig. " * name.isdigit()}{name}</a>' for name in exhibits)
        body += [
            f"<h2>{escape(title)}</h2><p>{escape(introduction)}</p><p><b>Claims: {counts}.</b></p><nav>{links}</nav>"
        ]
        for name, exhibit in exhibits.items():
            picture = base64.b64encode(pictures[name].read_bytes()).decode()
            body += [
                f'<h3 id="{name}">{escape(heading(name, exhibit))}</h3>',
                f'<img alt="{escape(exhibit.title)}" src="data:image/png;base64,{picture}">',
                f"<p>{escape(exhibit.note)}</p>",
                "<table><tr><th>Claim<th>Paper<th>Ours<th>Verdict</tr>",
                *map(_row, exhibit.claims),
                "</table>",
            ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>rsma-gym report</title>'
    return "\n".join(['<!doctype html><html lang="en">', head, f"<style>{_STYLE}</style>", *body, "</html>\n"])


def _row(claim: Claim) -> str:
    cells = "".join(f"<td>{escape(text)}" for text in claim[:3])
    return f'<tr>{cells}<td class="{claim.verdict.replace(" ", "-")}">{claim.verdict}</tr>'
