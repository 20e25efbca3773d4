"""Whatever is in the state table or in an error, the commands work and the terminal gets only text."""

import json
import re

import pytest

from hodor import Record
from hodor.config.masking import Masker, mask_without_profile

COMMANDS = (["explain"], ["explain", "-s", "+a+"], ["explain", "--runs"], ["report"])
STEERING = "\x1b]0;title\x07\x1b[2J\r\n\x9b31m\u202e"
NOTES = [
    {"seconds": 1e308, "due_ms": 10**18, "parents": ["model.shop.b"]},
    {"seconds": -5, "due_ms": -(10**400), "parents": ["model.shop.a", ""]},
    {"blame": ["x"], "owners": {"x": "model.shop.b"}, "kind": "view", "parents": ["model.shop.b"]},
    {"relation": 7},
]
DAMAGE = [
    *({field: None} for field in Record._fields),
    *({field: text} for field in ("sql_facts", "upstreams") for text in ("{", "[]", "[" * 100_000)),
    *({"sql_facts": json.dumps({"notes": notes})} for notes in NOTES),
    {"built_at_ms": -(2**62), "recorded_at_ms": 2**62},
    {"reason": "from_the_future", "action": "teleport"},
]


@pytest.mark.parametrize("damage", DAMAGE, ids=lambda damage: str(damage)[:40])
def test_damaged_records(state, tmp_path, damage):
    for number, reason in enumerate([*["upstream_code_changed"] * 3, "within_lag_tolerance"]):
        state.start(f"run-{number}", hours_ago=9 - number)
        state.add("b", reason, columns=damage)
        state.add("a", "new_upstream_data", parents=["b"], changed={"b": "b"})
    for command in (*COMMANDS, ["report", "--html", tmp_path / "page.html"]):
        assert "shop/prod" in state.text(*command)
    for command in COMMANDS:
        assert state.json(*command)["target"] == "prod"


@pytest.mark.parametrize("command", [*COMMANDS, ["explain", "-s", "bb"]], ids=" ".join)
def test_control_characters_are_shown_as_escapes(state, command):
    for number in range(2):
        state.start(f"{number}{STEERING}", hours_ago=9 - number)
        state.add("a", "volatile_sql", cause=STEERING, read={STEERING: STEERING}, parents=[f"b{STEERING}"])
        state.add(f"b{STEERING}", "within_lag_tolerance", changed={STEERING: None})
    for output in (state.command(*command).output, state.command(*command, "--json").output):
        assert output.strip() and not re.search("[^ -~\n]", output)


def test_a_stores_error_is_one_message(state, monkeypatch):
    def fail(*_):
        raise RuntimeError("no route to postgres://me:hunter2@db/x\x1b[2J")

    monkeypatch.setattr(state, "run", fail)
    done = state.command("explain")
    assert (done.exit_code, done.output) == (
        1,
        "Error: RuntimeError: no route to postgres://me:*****@db/x\\x1b[2J\n",
    )


def test_secrets_inside_an_address_are_masked():
    masked = Masker().mask("md:db?motherduck_token=abc&x=1 or host=h password='a b' port=1")
    assert masked == "md:db?motherduck_token=*****&x=1 or host=h password=***** port=1"


def test_a_secret_in_a_value_that_dbt_rejects_is_masked():
    rejected = {"private_key": "two\nlines", "token": "it's", "port": 1}
    assert Masker().mask(f"{rejected} is bad") == "{'private_key': *****, 'token': *****, 'port': 1} is bad"


def test_secrets_are_masked_before_a_profile_has_loaded(tmp_path, monkeypatch):
    profile = (
        """a: {password: "in line", port: 1}\nb:\n  token: 123456 # old\n  pass: "{{ env_var('PW') }}" """
    )
    (tmp_path / "profiles.yml").write_text(profile)
    monkeypatch.setenv("PW", "from-env")
    masked = mask_without_profile("in line, 123456, from-env\n12 | quoted: line", str(tmp_path))
    assert masked.strip() == "*****, *****, *****"
