# Laboratory results with a row for the maximum after baseline.
library(dplyr, warn.conflicts = FALSE)
library(readr)

limits <- read_csv("/app/input/limits.csv", col_types = cols(RISE = "d", .default = "c"))

collected <- read_csv("/app/input/lb.csv", col_types = cols(LBDY = "d", LBSTRESN = "d", .default = "c")) |>
  rename(PARAMCD = LBTESTCD, AVISIT = VISIT, ADY = LBDY, AVAL = LBSTRESN) |>
  left_join(limits, by = "PARAMCD") |>
  arrange(ADY) |>
  group_by(USUBJID, PARAMCD) |>
  mutate(
    BASE = rev(AVAL[ADY <= 1 & !is.na(AVAL)])[1],
    CHG = case_when(ADY > 1 ~ AVAL - BASE),
    CRIT1FL = case_when(CHG >= RISE ~ "Y")
  )

maximum <- collected |>
  filter(ADY > 1, !is.na(AVAL)) |>
  slice(which.max(AVAL)) |>
  mutate(AVISIT = "Maximum", DTYPE = "MAXIMUM")

bind_rows(collected, maximum) |>
  select(USUBJID, PARAMCD, PARAM, AVISIT, ADY, AVAL, BASE, CHG, CRIT1FL, DTYPE) |>
  write_csv("/app/output/adlb.csv", na = "")
