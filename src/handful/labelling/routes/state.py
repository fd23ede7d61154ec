"""What every screen shows: the labels' counts, the advice, and the work under way."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from handful.defaults import ROWS_PER_LABEL
from handful.labelling import advice, coders
from handful.labelling.draw import ENOUGH_ROWS
from handful.labelling.project import Project
from handful.labelling.routes.shared import Opened, TheDesk, as_json
from handful.records import in_order

routes = APIRouter()


@routes.get("/state")
def state(desk: TheDesk) -> Response:
    """The page asks for this every second, which also paces the upkeep."""
    shown: dict[str, Any] = {"lists_projects": desk.lists_projects, "project": None}
    if (project := desk.project) is None:
        return as_json(shown)
    store, background, files = project.store, project.background, project.store.files
    store.database.back_up()
    store.follow_files()
    with store.database.lock:
        paths, has_model = files.paths(), background.has_model
        shown |= {
            "project": project.folder.stem,
            "file": files.current.id,
            "files": [
                {
                    "id": number,
                    "name": file.name if file else path.name,
                    "rows": file and file.pool.copies.total(),
                    "texts": file and len(file.pool.records),
                    "problem": files.problems.get(number),
                }
                for number, path in paths.items()
                for file in [files.read.get(number)]
            ],
            "fields": in_order(store.pool.fields),
            "multi_label": store.answers.multi_label,
            "goal": ROWS_PER_LABEL,
            "job": background.describe(),
            "learning": project.learning.describe(),
            "notice": store.notice,
            "tally": tally(project),
            "rounds": store.rounds.reports(),
            "model": str(background.model) if has_model else None,
            "model_classes": store.classes.aliases("model"),
            "is_model_out_of_date": store.rounds.is_model_out_of_date(),
            "precision": project.model.precision() if has_model else None,
            "unpredicted": len(store.unpredicted()) if has_model else 0,
            "is_predicting_stopped": background.is_predicting_stopped,
        }
    return as_json(shown)


@routes.post("/multi-label")
def set_multi_label(project: Opened, multi_label: Annotated[bool, Body(embed=True)]) -> None:
    project.store.answers.set_multi_label(multi_label)
    project.store.changed.set()


@routes.post("/dismiss")
def dismiss(project: Opened) -> None:
    project.store.notice = None


@routes.post("/advice")
def dismiss_advice(
    project: Opened, name: Annotated[str, Body(max_length=40)], dismissed: Annotated[bool, Body()]
) -> None:
    with project.store.database.lock:
        names = project.queues.dismissed() - {name} | ({name} if dismissed else set())
        project.store.database.set_note("dismissed", sorted(names))


def tally(project: Project) -> dict[str, Any]:
    """What an answer can change."""
    store, answers, file = project.store, project.store.answers, project.store.files.current
    drawn = file.draw.drawn()
    keys = [file.pool.row_keys[row] for row in drawn.rows]
    n_answered = sum(answers[key].labels is not None for key in keys)
    reports = store.rounds.reports()
    now = replace(
        project.queues.progress(),
        has_open=any(project.queues.shuffled()),
        is_settled=project.learning.is_settled,
        n_split=len(answers.keys_in("split")),
        n_doubted=sum(x is not None for x in store.rounds.doubts(suspects_only=True).values()),
        n_disputed=len(coders.disputes(answers)),
        n_rounds=len(reports),
        n_trained=reports[-1]["rows"] if reports else 0,
        is_training=project.background.is_training,
        is_out_of_date=store.rounds.is_model_out_of_date(),
        file=file.id,
        is_new_file=bool(reports) and file.id not in answers.files,
        n_audited=len(keys),
        n_waiting=drawn.n_waiting,
        can_audit=drawn.next is not None,
    )
    next_step = advice.advise(now)
    return {
        "classes": [
            asdict(entry) | {"id": label, "count": answers.counts[label]}
            for label, entry in store.classes.entries().items()
        ],
        "labelled": answers.n_labelled,
        "split": now.n_split,
        "doubted": now.n_doubted,
        "disputed": now.n_disputed,
        "coders": list(coders.counts(answers).items()),
        "audit": {
            "rows": n_answered,
            "texts": len({key for key in keys if answers[key].labels is not None}),
            "skipped": sum(answers[key].state == "skipped" for key in keys),
            "waiting": drawn.n_waiting,
            "goal": ENOUGH_ROWS,
            "is_done": drawn.is_done,
        },
        "advice": next_step and asdict(next_step),
    }
