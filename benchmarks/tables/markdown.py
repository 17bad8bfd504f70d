"""A table in Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from benchmarks.tables.measures import LOSSES, OVERLAP, TITLES, interval_of, value_of
from benchmarks.tables.recipe import Recipe
from benchmarks.tables.table import spread

Table = Mapping[str, Any]
_NONE = "-"


def markdown(recipe: Recipe, table: Table) -> str:
    blocks = [
        f"## {table['title']}",
        *_main(recipe, table),
        *_by_length(recipe, table),
        *_comparisons(recipe, table),
        *_runs(recipe, table),
    ]
    if table["missing"]:
        blocks.append(f"Missing: {', '.join(table['missing'])}.")
    return "\n\n".join(blocks)


def _grid(head: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rows = [head, ["---"] * len(head), *lines]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


def _number(value: float | None, measure: str, sign: str = "") -> str:
    return _NONE if value is None else f"{value:{sign}.{3 if measure in LOSSES else 2 if measure in OVERLAP else 1}f}"


def _with_interval(value: float | None, interval: Sequence[float] | None, measure: str, sign: str = "") -> str:
    ends = f" ({' to '.join(_number(end, measure, sign) for end in interval)})" if interval else ""
    return _number(value, measure, sign) + ends


def _over_seeds(found: Mapping[str, float] | None, measure: str) -> str:
    forms = {"mean": "{}", "deviation": " ± {}", "best": " (best {})"}
    return "".join(forms[name].format(_number(value, measure)) for name, value in (found or {}).items()) or _NONE


def _main(recipe: Recipe, table: Table) -> Iterator[str]:
    rows, has_losses = list(table["rows"].values()), not set(LOSSES).isdisjoint(recipe.columns)
    tokenizers = {row["tokenizer"]: row["backbone"] for row in reversed(rows) if row["tokenizer"]}
    if has_losses:
        order = list(dict.fromkeys(row["tokenizer"] for row in rows if row["tokenizer"]))
        rows.sort(key=lambda row: [*order, None].index(row["tokenizer"]))

    def line(title: str, tokenizer: str, seeds: str, cells: Iterable[str]) -> list[str]:
        return [title, *[tokenizer] * has_losses, seeds, *cells]

    def plain(figures: Mapping[str, float]) -> list[str]:
        return [_number(figures.get(measure), measure) for measure in recipe.columns]

    lines = [line(f"{title} (quoted)", _NONE, _NONE, plain(figures)) for title, figures in table["quoted"].items()]
    for row in rows:
        done, missing = len(row["runs"]), len(row["missing_seeds"])
        seeds = "missing" if not done else f"{done} of {done + missing}" if missing else str(done)
        cells = (_over_seeds(row["measures"][measure], measure) for measure in recipe.columns)
        lines.append(line(row["title"], tokenizers.get(row["tokenizer"], _NONE), seeds, cells))
    overlaps = [(row["title"], run["summary"]["overlap"]) for row in rows for run in row["runs"]]
    if overlaps and not set(OVERLAP).isdisjoint(recipe.columns):
        title, overlap = overlaps[0]
        lines.append(line("Control: a constant reply", _NONE, _NONE, plain(overlap["constant"])))
        if "parent" in overlap:
            lines.append(line("Control: the parent, repeated", _NONE, _NONE, plain(overlap["parent"])))
        lines.append(line(f"Control: the replies of {title}, shuffled", _NONE, _NONE, plain(overlap["shuffled"])))
    yield _grid(line("Model", "Tokenizer", "Seeds", map(TITLES.__getitem__, recipe.columns)), lines)

    notes = ["Several seeds show as their mean ± standard deviation."]
    if overlaps:
        summary = next(run["summary"] for row in rows for run in row["runs"])
        recipes = " and ".join(sorted({overlap["recipe"] for _, overlap in overlaps}))
        notes.append(f"{summary['responses']:,} responses are scored, and {overlaps[0][1]['replies']:,} get a reply.")
        notes.append(f"Overlap scores follow the recipe {recipes}.")
    if has_losses:
        notes.append("Losses are nats a token, and compare only within one tokenizer.")
    if table["quoted"]:
        notes.append("Quoted rows are the paper's own figures on its own corpus; they were not rerun.")
    yield " ".join(notes)


def _by_length(recipe: Recipe, table: Table) -> Iterator[str]:
    lines = []
    for row in table["rows"].values() if recipe.by_length else ():
        for bands in zip(*(run["summary"]["by_length"]["messages"] for run in row["runs"]), strict=True):
            sizes = " to ".join(map(str, sorted({bands[0]["from"], bands[0]["to"]})))
            cells = [_over_seeds(spread(bands, measure), measure) for measure in recipe.by_length]
            lines.append([row["title"], sizes, str(bands[0]["responses"]), *cells])
    if lines:
        yield "### By length"
        yield _grid(["Model", "Messages of context", "Responses", *map(TITLES.__getitem__, recipe.by_length)], lines)


def _comparisons(recipe: Recipe, table: Table) -> Iterator[str]:
    comparisons, rows = table["comparisons"], table["rows"]
    measures = [m for m in recipe.intervals if any(m in comparison["differences"] for comparison in comparisons)]
    notes = dict.fromkeys(note for comparison in comparisons for note in comparison["notes"])
    if not measures:
        yield from notes
        return
    lines = []
    for comparison in comparisons:
        a, b = rows[comparison["a"]], rows[comparison["b"]]
        seeds = f"{len(a['runs'])} and {len(b['runs'])}" if a["runs"] and b["runs"] else "missing"
        found = [(measure, comparison["differences"].get(measure, {})) for measure in measures]
        cells = [_with_interval(gap.get("difference"), gap.get("interval"), measure, "+") for measure, gap in found]
        lines.append([a["title"], b["title"], seeds, *cells])
    yield "### Differences, A less B"
    yield _grid(["A", "B", "Seeds", *map(TITLES.__getitem__, measures)], lines)
    method = "In brackets, 95% paired bootstrap intervals. They cover the choice of responses, not of seeds."
    yield " ".join([method, *notes])


def _steps(training: Mapping[str, Any]) -> str:
    return f"{training['steps']}" + (f" (kept {training['best_step']})" if training["best_step"] else "")


def _runs(recipe: Recipe, table: Table) -> Iterator[str]:
    lines = [
        [
            row["title"],
            str(run["seed"]),
            *(_with_interval(value_of(run["summary"], m), interval_of(run["summary"], m), m) for m in recipe.intervals),
            _steps(run["training"]),
            *(f"{run[phase]['cpu_seconds'] / 60:.1f}" for phase in ("training", "scoring")),
            f"{max(run[phase]['peak_memory_mb'] for phase in ('training', 'scoring')) / 1024:.1f}",
        ]
        for row in table["rows"].values()
        for run in row["runs"]
    ]
    if lines:
        costs = ("Steps", "CPU minutes to train", "To score", "Peak GiB")
        yield "### Each run, with 95% intervals"
        yield _grid(["Model", "Seed", *map(TITLES.__getitem__, recipe.intervals), *costs], lines)
