from hypothesis import given
from hypothesis import strategies as st

from ml.tables.cells import to_number
from ml.tables.dialects import with_marks


@given(st.integers(0, 10**10), st.integers(0, 3), st.booleans(), st.sampled_from([",.", ".,"]))
def test_a_table_reads_the_same_in_either_convention(digits, decimals, is_grouped, marks):
    number = digits / 10**decimals
    written = f"{number:{',' if is_grouped else ''}.{decimals}f}"
    cell, other = (text.translate(str.maketrans(",.", marks)) for text in (written, "0.25"))
    assert to_number(cell, with_marks(";", [[cell, other]])) == number


def test_mixed_or_whole_numbers_settle_no_decimal_mark():
    assert not with_marks(";", [["0,5", "0.5"]]).is_settled
    assert not with_marks(";", [["12", "5.000", "a.csv"]]).is_settled
