"""Contract tests for plugins: subclass one, and override the fixtures that its docstring names."""

import pytest

pytest.register_assert_rewrite("hodor.testing.probe_contract", "hodor.testing.store_contract")

from hodor.testing.probe_contract import ProbeContract  # noqa: E402
from hodor.testing.store_contract import StoreContract  # noqa: E402
from hodor.testing.warehouse import dbt_warehouse  # noqa: E402

__all__ = ["ProbeContract", "StoreContract", "dbt_warehouse"]
