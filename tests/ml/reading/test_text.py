import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.reading.text import decimal_mark, decode, parse_number, plain_number


@given(st.integers(0, 10**10), st.integers(0, 3), st.booleans(), st.sampled_from([",.", ".,"]))
def test_a_table_reads_the_same_in_either_convention(digits, decimals, is_grouped, marks):
    number = digits / 10**decimals
    written = f"{number:{',' if is_grouped else ''}.{decimals}f}"
    cell, other = (text.translate(str.maketrans(",.", marks)) for text in (written, "0.25"))
    assert parse_number(plain_number(cell, decimal_mark([cell, other]))) == number


def test_mixed_or_whole_numbers_show_no_decimal_mark():
    assert decimal_mark(["0,5", "0.5"]) is None
    assert decimal_mark(["12", "5.000", "a.csv"]) is None


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("A→B", "utf-8"), ("A→B", "utf-8-sig"), ("A→B", "utf-16"), ("Côte, µA", "cp1252")],
)
def test_a_name_with_symbols_is_read_as_it_was_saved(name, encoding):
    text = f"line,tower,string\n{name},T1,A\n{name},T1,B\n"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("typed", ["1 095", "1\u00a0095,0", "1\u202f095.000", "1'095", "1’095"])
def test_spaces_and_apostrophes_group_thousands(typed):
    assert parse_number(typed) == 1095


@pytest.mark.parametrize("typed", ["1 95", "10 20", "0 095", "1095 000"])
def test_two_numbers_in_a_cell_are_not_joined(typed):
    with pytest.raises(InputError, match="not a number"):
        parse_number(typed)
