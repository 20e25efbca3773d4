"""For a probe that relies on the rules of a plugin of ours that is not installed."""

from __future__ import annotations

from hodor.api.sql_rules import SqlRules


def wary_rules(dialect: str) -> SqlRules:
    """The defaults, and each danger that the rules of one of those plugins know."""
    return SqlRules(
        dialect=dialect,
        volatility=SqlRules.Volatility(
            random=f"{SqlRules.Volatility.random} pg_*", system_columns="ctid rowid tableoid"
        ),
        functions=SqlRules.Functions(
            generators="generate_series json_each unnest",
            name_revealers="alias",
            user_types="",
            macros=True,
            methods_and_lambdas=True,
        ),
        queries=SqlRules.Queries(numbers_duplicates=True, invisible_spaces=True),
        statements=SqlRules.Statements(function_body_after="", only=True, writes_through_views=True),
    )
