"""The labels that a file itself gives, which the project takes in and follows."""

from handful.annotations import in_present_names, resolve
from handful.errors import note, plural
from handful.labelling.answers import FIRST_CODER, OPEN, Answer, Answers
from handful.labelling.classes import Classes, classes_of
from handful.labelling.database import Database
from handful.labelling.draw import FileAudit
from handful.labelling.pool import FileTexts, key_of
from handful.records import each_label
from handful.tables.cells import as_text
from handful.task import Task


def take_in(
    pool: FileTexts,
    file: int,
    draw: FileAudit,
    database: Database,
    classes: Classes,
    answers: Answers,
) -> None:
    """Store the file's own labels, inside ``Answers.changing``.

    Answers on the page outrank them.
    """
    names, codebook = list(classes.names().values()), classes.codebook()
    found = pool.annotations([*classes.aliases("given"), *codebook.heirs(names), *names])
    found = in_present_names(found, Task(tuple(names), codebook=codebook))
    answers.take_kind(Task().with_kind_of(each.label for each in found))
    audited = {each.row or 0: key_of(each.record) for each in found if each.purpose == "audit"}
    audited_keys = set(audited.values())
    rows = {
        key_of(each.record): tuple(sorted(map(as_text, each_label(each.label))))
        for each in resolve(found)
        if each.label is not None and not each.is_retired
    }
    written = dict(database.rows("SELECT key, written FROM texts WHERE written NOTNULL"))

    def is_news(key: str) -> bool:
        own = answers.by_coder(key).get(FIRST_CODER, OPEN)
        if own.source != "file":
            return own.state in ("open", "skipped") and key not in written
        return own.state == "open" or written.get(key) != as_text(rows[key])

    new = dict.fromkeys(filter(is_news, rows))
    used = sorted({name for key in new for name in rows[key]})
    class_of = {name: classes.given(name, from_file=True) for name in used}
    for key in new:
        labels, use = classes_of(rows[key], class_of), key in audited_keys
        if labels != answers[key].labels:
            answer = Answer(labels, "labelled", "file", use="audit" if use else None, file=file)
            answers.write(key, pool.records[key], answer)
    with database.writing() as db:
        changed = [(as_text(x), key) for key, x in rows.items() if written.get(key) != as_text(x)]
        db.executemany("UPDATE texts SET written = ? WHERE key = ?", changed)
    _drop_blanked(pool, file, {key_of(each.record) for each in found}, answers)
    classes.drop_unused()

    # An audit that the page drew and that has come back in a download is no new draw.
    brought = {row for row, key in audited.items() if key in new or answers[key].source == "file"}
    if earlier := pool.records.keys() & (database.note("brought") or ()):
        database.set_note("brought", None)
        brought |= {row for row, key in audited.items() if key in earlier}
        brought |= {pool.row_keys.index(key) for key in earlier - audited_keys}
    draw.bring(brought)


def _drop_blanked(pool: FileTexts, file: int, labelled: set[str], answers: Answers) -> None:
    """Drop a label that came from the file, if someone has since blanked it in its row.

    A file that has none of its earlier labels has been replaced, as by next month's export.
    """
    given = {
        key
        for key in answers.keys_in("labelled")
        if answers[key].source == "file" and answers[key].file == file
    }
    if blanked := given & labelled and (given & pool.records.keys()) - labelled:
        for key in blanked:
            answers.write(key, {}, Answer(source="file"))
        note(f"Dropped {plural(len(blanked), 'label')} that {pool.path.name} no longer gives.")
