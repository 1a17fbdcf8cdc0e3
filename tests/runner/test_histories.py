"""A stateful property test: after any history of edits and runs, no stale file is kept or submitted.

Each history has a random project and a random sequence of operations. A Python model of the project gives the
expected values after each step, and at the end every file is compared with a build from nothing. Only the public API
is used. `YAMAA_HISTORY_COUNT` sets the number of histories and `YAMAA_HISTORY_SEED` the first seed.
"""

import json
import os
import random
import shutil
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

import yamaa

FIRST_SEED = int(os.environ.get("YAMAA_HISTORY_SEED", "0"))
HISTORY_COUNT = int(os.environ.get("YAMAA_HISTORY_COUNT", "6"))
STEP_COUNT = 12
SUBJECTS = ("A", "B")
FACTOR_VARIABLE = "YAMAA_TEST_FACTOR"
FUNCTION_SOURCES = {
    "import": "from factors import FACTOR\n\ndef scale(x):\n    return FACTOR * x\n",
    "deferred": "def scale(x):\n    import factors\n    return factors.FACTOR * x\n",
    "file": "def scale(x):\n    with open(__file__[:-10] + 'f.txt') as f:\n        return int(f.read()) * x\n",
    "environment": f"import os\n\ndef scale(x):\n    return int(os.environ['{FACTOR_VARIABLE}']) * x\n",
}
TRACKED_FUNCTIONS = ("import", "deferred")


@dataclass
class Dataset:
    """V is the sum of the inputs, `rule` and the layer's constant, capped at `cap`, then optionally scaled."""

    name: str
    section: str
    inputs: list
    rule: int
    cap: int
    extension: str
    has_layer: bool
    has_function: bool
    has_report: bool
    is_broken: bool = False

    @property
    def output(self):
        return f"out/{self.name.lower()}.{self.extension}"

    @property
    def spec(self):
        return f"{self.name.lower()}.yaml"


@dataclass
class Sources:
    """Everything that determines a build."""

    datasets: dict
    raw: dict
    function_kind: str
    export_number: int = 0
    layer_constant: int = 0
    factor: int = 1

    def compute_values(self):
        values = dict(self.raw)
        for name, dataset in self.datasets.items():
            constant = dataset.rule + self.layer_constant * dataset.has_layer
            totals = [sum(row) + constant for row in zip(*(values[each] for each in dataset.inputs), strict=True)]
            values[name] = [min(total, dataset.cap) * (self.factor if dataset.has_function else 1) for total in totals]
        return values

    def list_ancestors(self, name):
        inputs = [each for each in self.datasets[name].inputs if each in self.datasets]
        return {name}.union(*map(self.list_ancestors, inputs))

    def render_files(self):
        files = {
            "project.yaml": self.render_project(),
            "layer.yaml": make_file("spec", columns=[make_column("L", "int", f"0 + {self.layer_constant}")]),
            "scale.yaml": make_file(
                "function",
                name="scale",
                description="Multiplies by a factor.",
                params=[{"name": "x", "type": "int"}],
                returns="int",
                implementations={"python": "scaling.scale"},
                tests=[
                    {"id": "zero", "covers": ["normal", "boundary"], "args": {"x": 0}, "result": 0},
                    {"id": "missing", "covers": ["short-circuit-missing:x"], "args": {"x": None}, "result": None},
                ],
            ),
            "scaling.py": FUNCTION_SOURCES[self.function_kind],
            "factors.py": f"FACTOR = {self.factor}\n",
            "f.txt": str(self.factor),
            "dummy.csv": "K,V\nA,777\nB,777\n",
        }
        for name, values in self.raw.items():
            rows = (f"{key},{value},{self.export_number}\n" for key, value in zip(SUBJECTS, values, strict=True))
            files[f"{name.lower()}.csv"] = "K,V,EXPORT\n" + "".join(rows)
        return files | {dataset.spec: self.render_spec(dataset) for dataset in self.datasets.values()}

    def render_project(self):
        sections = {
            section: {
                "specs": specs[::-1],  # The listing order must not matter.
                "standards": [{"name": guide, "version": "1.0", "status": "Final"}],
                "define": f"package/{section}/define.xml",
                "transport": "dataset_json",
            }
            for section, guide in (("sdtm", "SDTMIG"), ("adam", "ADaMIG"))
            if (specs := [dataset.spec for dataset in self.datasets.values() if dataset.section == section])
        }
        study = {"id": "S", "name": "Study", "description": "A trial", "protocol_name": "P"}
        return make_file("project", study=study, functions=["scale.yaml"], **sections)

    def render_spec(self, dataset, raw_path=None):
        inputs = {}
        for name in dataset.inputs:
            if producer := self.datasets.get(name):
                inputs[name] = {"path": producer.output, "schema": producer.spec, "key": ["K"]}
            else:
                inputs[name] = {"path": raw_path or f"{name.lower()}.csv", "types": {"V": "int"}, "key": ["K"]}
        terms = [*(f"{name}.V" for name in inputs), str(dataset.rule), *["L"] * dataset.has_layer]
        is_sdtm = dataset.section == "sdtm"
        source = {"source": "Sponsor"} if is_sdtm else {}
        metadata = {"core": "Perm", "length": 20} | ({} if is_sdtm else {"mandatory": True})
        assigned = metadata | {"origins": [{"type": "Assigned", **source}]}
        derived = metadata | {"origins": [{"type": "Derived", **source}], "method": "A sum."}
        scaled = {"function": {"name": "scale", "args": {"x": "TOTAL"}}}
        columns = [
            make_column("K", "str", f"{dataset.inputs[0]}.K", submission=assigned),
            make_column("TOTAL", "int", f"LEAST({' + '.join(terms)}, {dataset.cap})"),
            make_column("V", "int", scaled if dataset.has_function else "TOTAL + 0", submission=derived),
        ]
        if dataset.is_broken:
            columns[1]["verifications"] = [{"range": {"max": -1}}]
        output = {"path": dataset.output, "columns": ["K", "V"]}
        description = {"label": "Data", "class": "EVENTS" if is_sdtm else "ADAM OTHER", "structure": "One each"}
        return make_file(
            "spec",
            **{"parent": "layer.yaml"} if dataset.has_layer else {},
            model="SDTM" if is_sdtm else "ADaM",
            domain=dataset.name,
            keys=["K"],
            base=dataset.inputs[0],
            input=inputs,
            output=output | ({"report": f"out/{dataset.name.lower()}_report.csv"} if dataset.has_report else {}),
            submission=description | {"repeating": False},
            columns=columns,
        )


def make_file(file_type, **fields):
    return json.dumps({"yamaa": "1.0", "type": file_type, **fields})


def make_column(name, column_type, derivation, **fields):
    return {"name": name, "type": column_type, "label": name, "derivation": derivation, **fields}


def generate_sources(rng):
    """Return a chain, a diamond or any other acyclic graph of 2 to 5 datasets in one or two sections."""
    count, is_chain, datasets = rng.randint(2, 5), rng.random() < 0.4, {}
    sdtm_count = rng.randint(0, count)
    for index, name in enumerate(["XA", "XB", "XC", "XD", "XE"][:count]):
        candidates = [*datasets, *datasets, "R1", "R2"]
        inputs = candidates[index - 1 : index] if is_chain and index else rng.sample(candidates, rng.randint(1, 2))
        datasets[name] = Dataset(
            name,
            "sdtm" if index < sdtm_count else "adam",
            list(dict.fromkeys(inputs)),
            rule=rng.randrange(3),
            cap=rng.choice([4, 10**6, 10**6]),
            extension=rng.choice(["csv", "csv", "parquet"]),
            has_layer=rng.random() < 0.3,
            has_function=rng.random() < 0.25,
            has_report=rng.random() < 0.2,
        )
    return Sources(datasets, {"R1": [1, 2], "R2": [3, 4]}, rng.choice(list(FUNCTION_SOURCES)))


def read_values(path):
    return (pl.read_csv if path.suffix == ".csv" else pl.read_parquet)(path)["V"].to_list() if path.exists() else None


def read_outputs(directory):
    return {path.name: path.read_bytes() for path in (directory / "out").glob("[!.]*")}


class SimulatedKill(BaseException):
    pass


class History:
    def __init__(self, seed, root, monkeypatch):
        self.rng, self.root, self.monkeypatch = random.Random(seed), root, monkeypatch
        self.directory, self.log = root / "study", []
        self.sources = generate_sources(self.rng)
        self.snapshots = [deepcopy(self.sources)]
        self.foreign = set()
        """The datasets whose file or record was changed by hand. A partial run reads such a file as it is."""
        self.written = {}
        self.directory.mkdir()
        self.project = yamaa.project(self.directory / "project.yaml")
        self.write_sources()

    def write_sources(self):
        """Write the changed files with a constant modification time, on which freshness must not depend."""
        self.monkeypatch.setenv(FACTOR_VARIABLE, str(self.sources.factor))
        for name, text in self.sources.render_files().items():
            if self.written.get(name) != text:
                (self.directory / name).write_text(text)
                os.utime(self.directory / name, (10**9, 10**9))
                self.written[name] = text

    def choose_dataset(self):
        dataset = self.rng.choice(list(self.sources.datasets.values()))
        self.log[-1] += f" {dataset.name}"
        return dataset

    def list_stale_files(self, names):
        expected, datasets = self.sources.compute_values(), self.sources.datasets
        return [name for name in names if read_values(self.directory / datasets[name].output) != expected[name]]

    def run_steps(self):
        edits = [self.edit_rule, self.edit_layer, self.edit_function, self.load_cut, self.load_equal_cut, self.revert]
        accidents = [self.delete_output, self.delete_records, self.edit_output, self.move_study, self.break_rule]
        accidents += [self.save_from_memory, self.save_other_spec, self.run_killed]
        runs = [self.run_project, self.run_section, self.run_spec, self.run_and_save_spec, self.submit]
        steps = [self.rng.choice(self.rng.choice([edits, edits, accidents, runs, runs])) for _ in range(STEP_COUNT)]
        for step in [self.run_project, *steps, self.repair_rules, self.run_project, self.check_final_state]:
            self.log.append(step.__name__)
            step()
            self.write_sources()
            if self.sources != self.snapshots[-1]:
                self.snapshots.append(deepcopy(self.sources))

    def edit_rule(self):
        self.choose_dataset().rule += 1

    def edit_layer(self):
        self.sources.layer_constant += 1

    def edit_function(self):
        self.sources.factor += 1
        if self.rng.random() < 0.3:
            self.sources.function_kind = self.rng.choice(list(FUNCTION_SOURCES))

    def load_cut(self):
        self.sources.raw[self.rng.choice(["R1", "R2"])] = [self.rng.randrange(10) for _ in SUBJECTS]

    def load_equal_cut(self):
        self.sources.export_number += 1

    def revert(self):
        self.sources = deepcopy(self.rng.choice(self.snapshots))

    def break_rule(self):
        self.choose_dataset().is_broken = True
        self.write_sources()
        self.run_project()
        if self.rng.random() < 0.7:
            self.repair_rules()

    def repair_rules(self):
        for dataset in self.sources.datasets.values():
            dataset.is_broken = False

    def delete_output(self):
        (self.directory / self.choose_dataset().output).unlink(missing_ok=True)

    def delete_records(self):
        dataset = self.choose_dataset()
        (self.directory / "out/.yamaa" / f"{Path(dataset.output).name}.jsonl").unlink(missing_ok=True)
        self.foreign.add(dataset.name)

    def edit_output(self):
        dataset, frame = self.choose_dataset(), pl.DataFrame({"K": SUBJECTS, "V": [555, 555]})
        (frame.write_csv if dataset.extension == "csv" else frame.write_parquet)(self.directory / dataset.output)
        self.foreign.add(dataset.name)

    def move_study(self):
        self.directory = self.directory.rename(self.root / f"moved-{len(self.log)}")
        self.project = yamaa.project(self.directory / "project.yaml")

    def save_from_memory(self):
        dataset = self.choose_dataset()
        tables = {dataset.inputs[0]: pl.DataFrame({"K": SUBJECTS, "V": [777, 777]})}
        with suppress(yamaa.Error):
            yamaa.spec(self.directory / dataset.spec).run(inputs=tables).save()

    def save_other_spec(self):
        dataset = deepcopy(self.choose_dataset())
        dataset.has_function, dataset.rule = False, 9
        (self.directory / "other.yaml").write_text(self.sources.render_spec(dataset, "dummy.csv"))
        yamaa.spec(self.directory / "other.yaml").update()

    def run_killed(self):
        """Continue from a copy of the directory as it was just before a random rename, so that no cleanup runs."""
        replace, remaining, copy = os.replace, [self.rng.randrange(12)], self.root / "killed"

        def replace_or_kill(*arguments):
            remaining[0] -= 1
            if remaining[0] == -1:
                shutil.copytree(self.directory, copy)
                raise SimulatedKill
            replace(*arguments)

        with self.monkeypatch.context() as patch, suppress(SimulatedKill):
            patch.setattr(os, "replace", replace_or_kill)
            self.project.update()
        if copy.exists():
            shutil.rmtree(self.directory)
            copy.rename(self.directory)

    def run_project(self):
        before, datasets = read_outputs(self.directory), self.sources.datasets
        result = self.project.update()
        if any(dataset.is_broken for dataset in datasets.values()):
            after = read_outputs(self.directory)
            assert result.status == "failed"
            assert {name for name in after if after[name] != before.get(name) and "report" not in name} == set()
            return
        assert result.status == "succeeded", result
        assert self.list_stale_files(datasets) == []
        for name in (name for name in result if result[name].status == "succeeded"):
            assert str(self.directory / datasets[name].output) in result.paths
        self.foreign.clear()

    def run_section(self):
        section = self.choose_dataset().section
        if self.project.update(section).status == "succeeded":
            self.check_partial_run(name for name, each in self.sources.datasets.items() if each.section == section)

    def run_spec(self):
        dataset = self.choose_dataset()
        if yamaa.spec(self.directory / dataset.spec).update().status == "succeeded":
            self.check_partial_run([dataset.name])

    def run_and_save_spec(self):
        with suppress(yamaa.Error):
            yamaa.spec(self.directory / self.choose_dataset().spec).run().save()

    def check_partial_run(self, names):
        names = set(names)
        upstream_foreign = self.foreign - names
        assert self.list_stale_files(n for n in names if not self.sources.list_ancestors(n) & upstream_foreign) == []

    def submit(self):
        section = self.rng.choice([None, self.choose_dataset().section])
        result = self.project.submission(section)
        warnings = {row["condition"] for row in result.warnings.to_pylist()}
        if result.status == "succeeded" and not (self.foreign and "unverified_dataset" in warnings):
            names = [name for name, each in self.sources.datasets.items() if section in (None, each.section)]
            assert self.list_stale_files(names) == []

    def check_final_state(self):
        """After a full run, the files equal a build from nothing, can be submitted, and are not rebuilt."""
        fresh = self.root / "fresh"
        shutil.copytree(self.directory, fresh, ignore=shutil.ignore_patterns("out", "package", "__pycache__"))
        assert yamaa.project(fresh / "project.yaml").update().status == "succeeded"
        assert read_outputs(self.directory) == read_outputs(fresh)
        submission, expected = self.project.submission(), self.sources.compute_values()
        assert (submission.status, submission.warnings.num_rows) == ("succeeded", 0), submission
        for path in (path for path in map(Path, submission.save()) if path.suffix == ".json"):
            assert [value for _, value in json.loads(path.read_text())["rows"]] == expected[path.stem.upper()]
        result, is_tracked = self.project.update(), self.sources.function_kind in TRACKED_FUNCTIONS
        rebuilt = {name for name in result if result[name].status != "unchanged"}
        assert rebuilt == {name for name, each in self.sources.datasets.items() if each.has_function and not is_tracked}


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + HISTORY_COUNT))
def test_no_history_keeps_or_submits_a_stale_file(seed, tmp_path, monkeypatch):
    history = History(seed, tmp_path, monkeypatch)
    try:
        history.run_steps()
    except AssertionError as error:
        error.add_note(f"history: {', '.join(history.log)}")
        raise
    shutil.rmtree(tmp_path)
