"""A recipe: the YAML file that lists a table's rows and their settings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from benchmarks.tables.measures import TITLES
from benchmarks.tables.settings import FLAT_BACKBONES, Run, merged
from madnet.errors import InputError, check_format_version

FORMAT_VERSION = 1
FOLDER = Path(__file__).parents[1] / "recipes"
_MAX_BYTES = 100_000
_PARTS = {
    "format_version": int,
    "title": str,
    "columns": list,
    "seeds": int,
    "equal_steps": bool,
    "intervals": list,
    "by_length": list,
    "settings": dict,
    "rows": dict,
    "quoted": dict,
    "comparisons": list,
}


@dataclass(frozen=True)
class Row:
    title: str
    seeds: int
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    title: str
    columns: Sequence[str]
    intervals: Sequence[str]  # the measures to give with their intervals, for each run and each comparison
    by_length: Sequence[str]  # the columns to break down by the conversation's length
    rows: Mapping[str, Row]
    quoted: Mapping[str, Mapping[str, float]]  # figures from a paper, by title
    comparisons: Sequence[Sequence[str]]

    def runs(self, only: Sequence[str] = (), seeds: int | None = None) -> list[Run]:
        """In the recipe's order, with all first seeds first."""
        _check_rows(only, self.rows)
        runs = [
            Run.of(name, seed, row.settings)
            for name, row in self.rows.items()
            if name in only or not only
            for seed in range(1, (seeds or row.seeds) + 1)
        ]
        return sorted(runs, key=lambda run: run.seed)


class _Loader(yaml.SafeLoader):
    """Reads `5e-7` as a number, as YAML 1.2 does."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^\d+\.?\d*[eE][-+]?\d+$"), list("0123456789"))


def read_recipe(name: str, overrides: Sequence[str] = (), backbones: Mapping[str, str] | None = None) -> Recipe:
    """From a path, or the name of a bundled recipe. Overrides are `[ROW:]KEY=VALUE`; `backbones` maps old to new."""
    path = Path(name) if Path(name).is_file() else FOLDER / f"{name}.yaml"
    if not path.is_file():
        bundled = ", ".join(sorted(file.stem for file in FOLDER.glob("*.yaml")))
        raise InputError(f"there is no recipe {name}; name a file, or one of {bundled}")
    parts, changes = _load(path), [_parse_override(text) for text in overrides]
    try:
        return _recipe(parts, changes, backbones or {})
    except InputError as error:
        raise InputError.at(path, None, str(error)) from None


def _load(path: Path) -> Any:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError.at(path, None, f"a recipe may hold at most {_MAX_BYTES} bytes")
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        raise InputError.at(path, error.problem_mark and error.problem_mark.line + 1, str(error.problem)) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError.at(path, None, "is not YAML in UTF-8 or UTF-16") from error


def _parse_override(text: str) -> tuple[str, dict[str, Any]]:
    match = re.fullmatch(r"(?:([\w-]+):)?(\w+)(?:\.(\w+))?=(.*)", text, re.DOTALL)
    if match is None:
        raise InputError(f"--set {text}: write [ROW:]KEY=VALUE, such as training.learning_rate=1e-4")
    row, section, name, written = match.groups()
    try:
        value = yaml.load(written, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"--set {text}: the value is not YAML") from error
    return row or "", {section: value if name is None else {name: value}}


def _recipe(parts: Any, changes: Sequence[tuple[str, dict[str, Any]]], backbones: Mapping[str, str]) -> Recipe:
    if not isinstance(parts, dict) or not all(parts.get(name) for name in ("title", "columns", "rows")):
        raise InputError("a recipe needs a title, columns and rows")
    check_format_version("the recipe", parts.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    for name, value in parts.items():
        if name not in _PARTS:
            raise InputError(f"unknown part {name!r}; a recipe has {', '.join(_PARTS)}")
        if not isinstance(value, _PARTS[name]):
            raise InputError(f"{name} must be of the type {_PARTS[name].__name__}, not {value!r:.40}")

    rows, known_backbones = {}, set(FLAT_BACKBONES.values())
    for name, stated in parts["rows"].items():
        if not re.fullmatch(r"[\w-]+", name if isinstance(name, str) else "") or not isinstance(stated, dict):
            raise InputError(f"the row {name!r} needs a name of letters, digits and hyphens, and a mapping of settings")
        own = dict(stated)
        title, seeds = own.pop("title", name), own.pop("seeds", parts.get("seeds", 1))
        try:
            if type(seeds) is not int or seeds < 1:
                raise InputError(f"seeds is {seeds!r}; it must be a whole number from 1")
            settings = merged(parts.get("settings", {}), own, *(layer for row, layer in changes if row in ("", name)))
        except InputError as error:
            raise InputError(f"row {name}: {error}") from None
        known_backbones.add(settings["backbone"])
        settings["backbone"] = backbones.get(settings["backbone"], settings["backbone"])
        rows[name] = Row(str(title), seeds, settings)
    if unknown := backbones.keys() - known_backbones:
        raise InputError(f"--backbone: no row has {min(unknown)}; choose from {', '.join(sorted(known_backbones))}")

    comparisons, quoted = parts.get("comparisons", []), parts.get("quoted", {})
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in comparisons):
        raise InputError("each comparison is a pair of rows, such as [madnet, flat-bart]")
    if not all(isinstance(row, dict) and {*map(type, row.values())} <= {int, float} for row in quoted.values()):
        raise InputError("each quoted row maps columns to numbers")
    _check_rows([*(row for row, _ in changes if row), *(row for pair in comparisons for row in pair)], rows)
    if parts.get("equal_steps"):
        _check_equal_steps(rows)
    columns, intervals, by_length = (parts.get(name, []) for name in ("columns", "intervals", "by_length"))
    for measure in chain(columns, intervals, by_length, *quoted.values()):
        if not isinstance(measure, str) or measure not in TITLES:
            raise InputError(f"there is no measure {measure!r}; choose from {', '.join(TITLES)}")
    return Recipe(parts["title"], columns, intervals, by_length, rows, quoted, comparisons)


def _check_rows(names: Sequence[Any], rows: Mapping[str, Row]) -> None:
    for name in names:
        if not isinstance(name, str) or name not in rows:
            raise InputError(f"there is no row {name!r}; choose from {', '.join(rows)}")


def _check_equal_steps(rows: Mapping[str, Row]) -> None:
    names = ("max_steps", "per_device_train_batch_size", "gradient_accumulation_steps")
    budgets = []
    for name, row in rows.items():
        training = Run.of(name, 1, row.settings).settings["training"]
        if training.get("em_holdout"):
            raise InputError(f"row {name}: em_holdout drops training rows, so equal_steps needs it to be 0")
        budgets.append(tuple(map(training.get, names)))
    if budgets[0][0] is None or any(budget != budgets[0] for budget in budgets):
        raise InputError("equal_steps needs one max_steps and one batch size for every row")
