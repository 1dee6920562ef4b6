"""A long plan as a CSV and as a picture of tasks by dates."""

import csv
import io

from PIL import Image, ImageDraw, ImageFont

from bot.model.dag import State
from bot.model.plan import Effect, Fate, Plan, PlannedTask
from bot.wording.listing import grouped
from bot.wording.parts import clip

COLUMNS = ("dag_id", "date", "run_id", "task_id", "map_index", "state", "try", "effect", "fate", "cause")
MOST_ROWS, MOST_COLUMNS = 120, 400
FONT, ROW, MARGIN, WIDTH = 14, 18, 12, 800
# Where several tasks share a cell, the first of these wins.
COLOURS = {
    "will not run": "#616061",
    "overwrites a success": "#e8912d",
    "also runs": "#8e5bd0",
    "marked or left out": "#b9c0c8",
    "reruns": "#3d85c6",
    "new": "#2eb67d",
}


def as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and (value.lstrip()[:1] in set("=+-@") or value[:1] in set("\t\r"))
    return f"'{value}" if is_formula else value


def table(plan: Plan) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    for step, run, task in plan.tasks():
        date = run.date.astimezone(plan.zones[step.dag_id].tz).isoformat()
        place = (step.dag_id, date, run.run_id, task.task_id, task.map_index)
        writer.writerow(
            map(as_cell, (*place, task.state, task.try_number, task.effect, task.fate, task.cause))
        )
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles names that are not ASCII


def grid(plan: Plan) -> bytes:
    """A row for each task or, with several DAGs, for each DAG. Past the limits, neighbours share a cell."""
    is_by_dag = len(plan.dag_ids) > 1
    marks = [(s.dag_id if is_by_dag else t.task_id, r.date, _kind(t)) for s, r, t in plan.tasks()]
    names = list(dict.fromkeys(name for name, _, _ in marks))
    dates = sorted({date for _, date, _ in marks})
    row_of = {name: n * min(len(names), MOST_ROWS) // len(names) for n, name in enumerate(names)}
    column_of = {date: n * min(len(dates), MOST_COLUMNS) // len(dates) for n, date in enumerate(dates)}
    sharing = grouped(names, row_of.get).values()
    labels = [clip(each[0], 44) + (f" +{len(each) - 1}" if each[1:] else "") for each in sharing]

    font = ImageFont.load_default(FONT)
    kinds = sorted({kind for _, _, kind in marks}, key=list(COLOURS).index)
    columns = column_of[dates[-1]] + 1
    step = max(2, min(110, WIDTH // columns))
    left, top = 2 * MARGIN + int(max(map(font.getlength, labels))), MARGIN + ROW * (len(kinds) + 2)
    size = (left + max(columns * step, 130) + MARGIN, top + ROW * len(labels) + MARGIN)
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)

    for number, kind in enumerate(kinds):
        y = MARGIN + ROW * number
        draw.rectangle((MARGIN, y + 2, MARGIN + 12, y + 14), COLOURS[kind])
        draw.text((MARGIN + 20, y), kind, "black", font)
    for number, label in enumerate(labels):
        y = top + ROW * number
        draw.text((MARGIN, y), label, "black", font)
        draw.rectangle((left, y, left + columns * step - 2, y + ROW - 3), "#f1f2f4")
    free = 0.0
    for date in dates:
        x, words = left + column_of[date] * step, plan.zone.date_of(date)
        if x >= free and x + font.getlength(words) <= size[0]:
            draw.text((x + 3, top - ROW - 2), words, "black", font)
            draw.line((x, top - ROW, x, top), "#616061")
            free = x + font.getlength(words) + 2 * MARGIN
    cells = {(row_of[name], column_of[date], kind) for name, date, kind in marks}
    for row, column, kind in sorted(cells, key=lambda cell: -kinds.index(cell[2])):
        x, y = left + column * step, top + ROW * row
        draw.rectangle((x, y, x + max(1, step - 2), y + ROW - 3), COLOURS[kind])

    picture = io.BytesIO()
    image.save(picture, "PNG")
    return picture.getvalue()


def _kind(task: PlannedTask) -> str:
    if task.becomes:
        return "marked or left out"
    if task.fate in {Fate.BLOCKED, Fate.SKIPPED}:
        return "will not run"
    if task.state is State.SUCCESS:
        return "overwrites a success"
    return {Effect.ALSO_RUNS: "also runs", Effect.CREATE: "new"}.get(task.effect, "reruns")
