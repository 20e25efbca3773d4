import pytest

from hodor import HodorError, StoreContext
from hodor_postgres.store.address import read_address


@pytest.mark.parametrize("key", ["endpoint", "host", "port", "user", "sslmode"])
@pytest.mark.parametrize("pasted", ["postgres://me:Sw0rdfish@db", "me:Sw0rdfish@db", "db password=Sw0rdfish"])
def test_a_connection_string_is_refused_and_not_repeated(key, pasted):
    with pytest.raises(HodorError, match=f"hodor_{key} must") as caught:
        read_address(StoreContext(settings={key: pasted}))
    assert "Sw0rdfish" not in str(caught.value)
