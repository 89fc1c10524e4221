from damlsec.prover.runs.party_names import party_names, role_of_item, role_within


def test_parties_are_named_for_their_fields_and_never_like_a_text_of_the_code():
    roles = {7: "bank", 3: "owner", 5: "owner", 1: ""}
    assert party_names(roles, {"Bank"}, ordered=False) == {7: "Bank2", 3: "Owner", 5: "Owner2", 1: "Alice"}


def test_names_sort_as_the_parties_do_where_a_run_depends_on_that():
    names = party_names(dict.fromkeys(range(30, 0, -1), "owner"), {"Bob"}, ordered=True)
    assert [names[party] for party in range(1, 31)] == sorted(set(names.values()))


def test_a_set_or_a_tuple_passes_on_its_role_and_a_label_that_is_no_party_is_not_used():
    assert [
        role_within("signers", *each) for each in [("map", 1), ("_1", 2), ("x$u043e", 2), ("payee", 2)]
    ] == [
        *["signers"] * 3,
        "payee",
    ]
    assert list(map(role_of_item, ["signers", "parties", "witness", "us"])) == [
        "signer",
        "party",
        "witness",
        "us",
    ]
