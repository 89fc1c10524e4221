import json

from spec_lang import tables


def _shape(parser):
    """Lark numbers its states in no fixed order, so they are numbered here as they are reached."""
    table = parser.parser.parser.parser.parse_table
    order, rows = list(table.start_states.values()), []
    for state in order:
        row = []
        for token, (action, target) in sorted(table.states[state].items()):
            is_shift = isinstance(target, int)
            if is_shift and target not in order:
                order.append(target)
            row.append((token, str(action), order.index(target) if is_shift else str(target)))
        rows.append(row)
    return rows, sorted((each.name, each.pattern.to_regexp(), each.priority) for each in parser.terminals)


def test_the_stored_tables_are_of_todays_grammar():
    assert tables.stored()["grammar"] == tables.grammar_digest(), "run python -m spec_lang.tables"


def test_the_stored_tables_are_those_that_the_grammar_gives():
    assert _shape(tables.loaded()) == _shape(tables.built())


def test_the_tables_of_another_version_of_lark_are_not_read(tmp_path, monkeypatch):
    other = tmp_path / "tables.json"
    other.write_text(json.dumps({"lark": "0.1", "grammar": tables.grammar_digest()}))
    monkeypatch.setattr(tables, "_TABLES", other)
    assert tables.loaded().parse("any policy").children
