"""A synthetic study of any size, which the specifications in specs/ read."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

TESTS = ["ALB", "ALP", "ALT", "AST", "BILI", "CA", "CREAT", "GLUC", "HGB", "K"]
TERMS = ["HEADACHE", "NAUSEA", "BACK  PAIN", "SKIN   RASH", "FATIGUE", "UPPER RESPIRATORY INFECTION", "DRY MOUTH"]
VISITS = 10
PER_SUBJECT = len(TESTS) * VISITS


def make_study(rows: int, seed: int) -> dict[str, pl.DataFrame]:
    rng = np.random.default_rng(seed)
    subjects = max(1, rows // PER_SUBJECT)

    def draw_choices(values: list, n: int) -> pl.Series:
        return pl.Series(values).gather(rng.integers(0, len(values), n))

    def insert_missing(value: pl.Expr, n: int, rate: float) -> pl.Expr:
        return pl.when(pl.Series(rng.random(n) >= rate)).then(value)

    def add_days_to_start(days: pl.Expr | np.ndarray) -> pl.Expr:
        return (pl.col("RFSTDTC").cast(pl.Int64) + (pl.Series(days) if isinstance(days, np.ndarray) else days)).cast(
            pl.Date
        )

    def make_partial_date(date: pl.Expr, n: int) -> pl.Expr:
        return insert_missing(date.cast(pl.String).str.slice(0, draw_choices([10] * 8 + [7, 4], n)), n, 0.03)

    dm = pl.select(
        STUDYID=pl.lit("STUDY01"),
        USUBJID=pl.format("STUDY01-{}", pl.int_range(subjects).cast(pl.String).str.zfill(7)),
        SEX=draw_choices(["F", "M"], subjects),
        AGE=rng.integers(18, 90, subjects),
        ARM=draw_choices(["Placebo", "Low Dose", "High Dose"], subjects),
        RFSTDTC=pl.Series(rng.integers(19000, 19700, subjects)).cast(pl.Date),
    ).with_columns(RFENDTC=add_days_to_start(rng.integers(30, 200, subjects)))

    def repeat_subjects(each: int) -> tuple[pl.DataFrame, int]:
        frame = dm.select("STUDYID", "USUBJID", "RFSTDTC")[np.repeat(np.arange(subjects), each)]
        return frame.with_columns(i=np.tile(np.arange(each), subjects)), subjects * each

    i, ids = pl.col("i"), ("STUDYID", "USUBJID")
    frame, n = repeat_subjects(PER_SUBJECT)
    day = add_days_to_start(i // len(TESTS) * 21 - 21 + pl.Series(rng.integers(-9, 10, n)))
    lb = frame.select(
        *ids,
        LBSEQ=i + 1,
        LBTESTCD=pl.lit(pl.Series(TESTS)).gather(i % len(TESTS)),
        LBSTRESN=insert_missing(pl.lit(pl.Series(rng.lognormal(3, 0.8, n).round(3))), n, 0.02),
        VISITNUM=i // len(TESTS) + 1,
        LBDTC=pl.format("{}T{}:15", day, draw_choices(["08", "09", "13"], n)),
    )
    onset = rng.integers(-20, 220, n)
    ae = frame.select(
        *ids,
        AESEQ=i + 1,
        AETERM=draw_choices(TERMS, n),
        AESEV=draw_choices(["MILD", "MILD", "MODERATE", "SEVERE"], n),
        AESTDTC=make_partial_date(add_days_to_start(onset), n),
        AEENDTC=make_partial_date(add_days_to_start(onset + rng.integers(0, 30, n)), n),
    )
    frame, n = repeat_subjects(50)
    ex = frame.select(
        *ids,
        EXSEQ=i + 1,
        EXDOSE=draw_choices([0.0, 12.5, 54.1, 81.3], n),
        EXSTDTC=add_days_to_start(i * 4),
        EXENDTC=add_days_to_start(i * 4 + 3),
    )
    frame, n = repeat_subjects(90)
    vs = frame.select(
        *ids,
        VSTESTCD=pl.lit(pl.Series(["SYSBP", "DIABP", "PULSE"])).gather(i // 3 % 3),
        VISITNUM=i // 9 + 1,
        VSTPTNUM=i % 3 + 1,
        VSSTRESN=insert_missing(pl.lit(pl.Series(rng.normal(100, 25, n).round(1))), n, 0.03),
    )
    lbrange = pl.DataFrame(
        [(t, s, "U/L", 8.0 + k, 40.5 + 2 * k + (s == "M")) for k, t in enumerate(TESTS[:-1]) for s in "FM"],
        schema=["LBTESTCD", "SEX", "UNIT", "NRLO", "NRHI"],
        orient="row",
    )
    visits = pl.DataFrame(
        [("STUDY01", f"Week {4 * k}", 4 * k, 28 * k - 13, 28 * k + 14, 28 * k + 1) for k in range(7)],
        schema=["STUDYID", "AVISIT", "AVISITN", "AWLO", "AWHI", "AWTARGET"],
        orient="row",
    )
    return {"dm": dm, "lb": lb, "ae": ae, "ex": ex, "vs": vs, "lbrange": lbrange, "visits": visits}


def write_study(directory: Path, rows: int, seed: int, shuffle: bool) -> None:
    """`rows` is the size of LB; AE, EX and VS come out near it."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, frame in make_study(rows, seed).items():
        if shuffle:
            frame = frame.sample(fraction=1.0, shuffle=True, seed=seed)
        if name == "vs":
            frame.write_parquet(directory / "vs.parquet", compression="snappy")
        else:
            frame.write_csv(directory / f"{name}.csv")
    for spec in (Path(__file__).parent / "specs").glob("*.yaml"):
        shutil.copyfile(spec, directory / spec.name)
