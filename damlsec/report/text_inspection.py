"""The report of `inspect`, for a terminal."""

from __future__ import annotations

from damlsec.report.model import ChoiceInfo, Inspection
from damlsec.report.page import Page, counted
from damlsec.report.text_headings import assets, title
from damlsec.report.text_stories import tell


def _choice(page: Page, choice: ChoiceInfo) -> None:
    through = f" of {choice.interface}" if choice.interface else ""
    argument = f" with {', '.join(choice.argument)}" if choice.argument else ""
    kind = "choice" if choice.consuming else "nonconsuming choice"
    page.wrapped(f"{kind} {choice.choice}{through} : {choice.result}{argument}", "    ")
    with page.under():
        if choice.controllers is not None:
            page.wrapped(f"controlled by {choice.controllers}")
            with page.under(("title", "Succeeds when")):
                for line in page.some(choice.conditions or ["always"], 25):
                    page.wrapped(line)
            with page.under(("title", "Does")):
                for line in page.some(choice.effects, 40):
                    page.wrapped(line, " " * (len(line) - len(line.lstrip()) + 4))
        if choice.replay:
            with page.under(("title", "A run that succeeds")):
                tell(page, choice.replay)
        if choice.reason:
            page.wrapped(choice.reason)


def write(page: Page, report: Inspection) -> None:
    title(page, report)
    for template in report.templates:
        elsewhere = "" if template.package == report.package.name else f" (in {template.package})"
        with page.section(f"template {template.template}{elsewhere}"):
            page.wrapped(f"with {', '.join(template.fields)}", "    ")
            if template.key:
                page.wrapped(f"key {template.key}")
            if template.implements:
                page.wrapped(f"implements {', '.join(template.implements)}", "    ")
            for choice in template.choices:
                _choice(page, choice)
    page.gap()
    if not report.only:
        for name in report.interfaces:
            page.line(("title", f"interface {name}"))
    if report.assets is not None:
        assets(page, report.assets, report.not_assets)
    page.gap()
    choices = counted(sum(len(template.choices) for template in report.templates), "choice")
    templates, packages = counted(len(report.templates), "template"), counted(len(report.packages), "package")
    page.line(f"{templates} and {choices} shown; {packages} in all")
