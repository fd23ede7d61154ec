"""Stands in for you: fills in the labels of a file that `handful select` wrote.

With --after-split it tells calendar bugs from other bugs, as the tutorial's April does.
"""

import csv
import sys
from pathlib import Path
from typing import Any

import xlsxwriter
from python_calamine import CalamineWorkbook

HERE = Path(__file__).parent
ANSWERS = {
    "messages.csv": "answers.csv",
    "feedback.xlsx": "feedback-answers.csv",
    "april.xlsx": "feedback-answers.csv",
}


def read(path: Path) -> list[list[Any]]:
    if path.suffix == ".xlsx":
        with CalamineWorkbook.from_path(path) as book:
            return book.get_sheet_by_index(0).to_python()
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def write(path: Path, rows: list[list[Any]]) -> None:
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)


def labels_by_text(*, after_split: bool) -> dict[str, str]:
    """A pool's rows start with an id and end with the text. Its answers start with that id."""
    found = {}
    for pool, answers in ANSWERS.items():
        label_of = {row[0]: row[-1 if after_split else 1] for row in read(HERE / answers)}
        rows = ((str(row[0]).removesuffix(".0"), row[-1]) for row in read(HERE / pool))
        found |= {text: label_of[number] for number, text in rows if number in label_of}
    return found


todo, labels = Path(sys.argv[1]), labels_by_text(after_split="--after-split" in sys.argv)
header, *rows = read(todo)
text = header.index("Message" if "Message" in header else "text")
write(todo, [header, *([*row[:-1], labels[row[text]]] for row in rows)])
print(f"Filled in {len(rows)} labels.")
