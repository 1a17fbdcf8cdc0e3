# Baseline body mass index and its groups.
library(dplyr, warn.conflicts = FALSE)
library(readr)

dm <- read_csv("/app/input/dm.csv", col_types = cols(AGE = "i", RFSTDTC = "D", .default = "c"))
vs <- read_csv("/app/input/vs.csv", col_types = cols(VSSTRESN = "d", VSDTC = "D", .default = "c"))

baseline <- function(test) {
  inner_join(vs, dm, by = "USUBJID") |>
    filter(VSTESTCD == test, !is.na(VSSTRESN), VSDTC <= RFSTDTC) |>
    arrange(desc(VSDTC)) |>
    distinct(USUBJID, .keep_all = TRUE) |>
    select(USUBJID, "{test}BL" := VSSTRESN)
}

dm |>
  left_join(baseline("HEIGHT"), by = "USUBJID") |>
  left_join(baseline("WEIGHT"), by = "USUBJID") |>
  transmute(
    STUDYID, USUBJID, AGE,
    AGEGR1 = if_else(AGE < 65, "<65", ">=65"),
    HEIGHTBL, WEIGHTBL,
    BMIBL = floor(WEIGHTBL / (HEIGHTBL / 100)^2 * 10 + 0.5 + 1e-8) / 10,
    BMIBLGR1 = cut(BMIBL, c(-Inf, 25, 30, Inf), c("<25", "25-<30", ">=30"), right = FALSE)
  ) |>
  write_csv("/app/output/adsl.csv", na = "")
