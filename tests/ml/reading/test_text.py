import pytest

from ml.errors import InputError
from ml.reading.text import decode, parse_number


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("A→B", "utf-8"), ("A→B", "utf-8-sig"), ("A→B", "utf-16"), ("Côte, µA", "cp1252")],
)
def test_a_name_with_symbols_is_read_as_it_was_saved(name, encoding):
    text = f"line,tower,string\n{name},T1,A\n{name},T1,B\n"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "typed", ["1 095", "1\u00a0095,0", "1\u202f095.000", "1'095", "1’095", "\uff11095"]
)
def test_spaces_and_apostrophes_group_thousands(typed):
    assert parse_number(typed) == 1095


@pytest.mark.parametrize("typed", ["1 95", "10 20", "0 095", "1095 000"])
def test_two_numbers_in_a_cell_are_not_joined(typed):
    with pytest.raises(InputError, match="not a number"):
        parse_number(typed)
