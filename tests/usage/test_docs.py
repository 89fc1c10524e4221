"""The examples of the users' pages. `...` stands for any text, and on its own line for any lines."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from damlsec.cli.main import damlsec as group
from tests.support.commands import damlsec

ROOT = Path(__file__).parents[2]
NAMES = ("developers", "auditors", "counterparties", "regulators", "commands", "faq", "upgrades")
PAGES = ["README.md", *[f"docs/{name}.md" for name in NAMES]]
PAGES += ["docs/spec-tutorial.md", "docs/spec-reference.md"]
BLOCK = re.compile(r"(?:^In `(.+?)`:\n\n)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def examples(bank):
    shutil.copytree(
        ROOT / "examples", bank / "examples", ignore=shutil.ignore_patterns("*.dcert", "*.certified.dar")
    )


def shell(command, last_code):
    if not command.startswith("damlsec "):
        done = subprocess.run(
            ["bash", "-c", command.replace("$?", str(last_code))], capture_output=True, text=True
        )
        return done.returncode, done.stdout
    command, _, target = command.partition(" > ")
    code, out, err = damlsec(*shlex.split(command)[1:])
    assert code in (0, 1, 3), err
    if target:
        Path(target).write_text(out)
    return int(code), "" if target else out


def pattern(expected):
    lines = [re.escape(line).replace(r"\.\.\.", ".*") + "\n" for line in expected.splitlines()]
    return "".join(["(?:.*\n)*?" if line == ".*\n" else line for line in lines])


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_print_what_is_shown(page):
    code = ran = 0
    for file, language, text in BLOCK.findall((ROOT / page).read_text()):
        if file:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(text)
        if language == "python":
            exec(text, {})
        for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:] if language == "console" else ():
            command, _, expected = example.partition("\n")
            code, out = shell(command, code)
            assert re.fullmatch(pattern(expected), out), f"$ {command}\n{out}"
            ran += 1
    assert ran


def test_the_first_command_of_the_readme_ends_as_it_says():
    readme = (ROOT / "README.md").read_text()
    commands = [part for part in BLOCK.search(readme)[3].strip().split(" && ") if part.startswith("damlsec")]
    results = [shell(command, 0) for command in commands]
    assert [code for code, _ in results] == [0, 0]
    assert f"It ends with `{results[-1][1].splitlines()[-1]}`" in readme


def test_the_editor_task_matches_a_finding():
    (task,) = [
        text for file, _, text in BLOCK.findall((ROOT / PAGES[1]).read_text()) if file.endswith("tasks.json")
    ]
    regexp = json.loads(task)["tasks"][0]["problemMatcher"]["pattern"]["regexp"]
    (match,) = re.findall(regexp, damlsec("analyze", "buggy.dar").out, re.MULTILINE)
    assert (match[0], match[3], match[4]) == ("Bank.daml", "error", "conservation")


def test_every_command_and_option_is_in_the_reference():
    reference = (ROOT / "docs/commands.md").read_text()
    for name, command in group.commands.items():
        assert f"`damlsec {name}" in reference
        for option in [
            option for param in command.params for option in param.opts if option.startswith("--")
        ]:
            assert re.search(f"`{option}[ `]", reference), option


def anchors(path):
    """Of a page's headings, as GitHub makes them."""
    headings = re.findall(r"^#+ (.*)$", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors(path), f"{page.name}: {target}#{anchor}"
