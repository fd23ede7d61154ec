import datetime

import pytest

from handful import HandfulError
from handful.tables.groups import find_groups

SPRING = ["2025-03", "2025-04"]


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        ([datetime.date(2025, 3, 3), datetime.datetime(2025, 4, 4, 9, 15)], SPRING),
        (["2025-03-31T23:59:59+09:00", "2025-04-01T00:00:00.123Z"], SPRING),
        (["03/03/2025", "21/04/2025 9:15 PM"], SPRING),
        (["Mon 3/31/25", "Tue 4/1/25"], SPRING),
        (["02.03.25", "21.04.25"], SPRING),
        (["25/03/03", "25/04/28"], SPRING),
        (["2025. 3. 3 오후 2:10:11", "2025. 4. 4 오전 9:00:00"], SPRING),
        (["2025-03", "2025-04"], SPRING),
        ([20250303, "20250428"], SPRING),
        (["March 2025", "April 2025"], SPRING),
        (["3rd March 2025", "Friday, April 4, 2025"], SPRING),
        (["03/Mar/25 9:15 AM", "04/Apr/25 2:40 PM"], SPRING),
        (["Mon Mar 03 18:01:02 +0000 2025", "Fri Apr 04 07:00:00 +0000 2025"], SPRING),
        (["3 de marzo de 2025", "4 de abril de 2025"], SPRING),
        (["2025年3月3日", "2025年4月4日"], SPRING),
        (["03 jan. 2025", "04 fev. 2025", "02 abr. 2025"], ["2025-01", "2025-02", "2025-04"]),
        (["3 Aug 2025", "4 Sept 2025"], ["2025-08", "2025-09"]),
        # In Polish, "listopada" is November. The other date says that this is Croatian.
        (["3. listopada 2025.", "4. studenoga 2025."], ["2025-10", "2025-11"]),
        (["2025-03-03", "", "N/A", "NA"], ["2025-03", *["(blank)"] * 3]),
    ],
)
def test_dates_are_grouped_by_month(cells, months):
    assert find_groups(cells, "when") == (months, True)


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        (["01/02/2025", "03/04/2025"], "'01/02/2025' could be in 2025-01 or in 2025-02"),
        (["26/01/15"], "could be in 2015-01 or in 2026-01"),
        (["31/01/2025", "01/31/2025"], "not all written in one way"),
        # What a spreadsheet makes of another country's dates: it swaps those that it can.
        ([datetime.date(2025, 2, 1), "31/01/2025"], "not all written in one way"),
        (["2025-01-30", "2025-01-31", "2025-02-31"], "'2025-02-31' is no date"),
    ],
)
def test_dates_without_one_reading_are_refused(cells, fault):
    with pytest.raises(HandfulError, match=fault):
        find_groups(cells, "when")


@pytest.mark.parametrize(
    "cells",
    [
        ["North", "May"],
        ["2024", "2025"],
        ["Q1 2025", "Q2 2025"],
        ["1.10.12", "2.1.13"],
        ["2024/25"],
        ["20250001", "20250002"],
    ],
)
def test_other_values_are_their_own_groups(cells):
    assert find_groups(cells, "wave") == (cells, False)


def test_spellings_of_one_value_are_one_group():
    assert find_groups(["north ", "North", "North", None], "site").names == [
        *["North"] * 3,
        "(blank)",
    ]
