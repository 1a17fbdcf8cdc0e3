# Pain scores carried forward to missed visits.
library(dplyr, warn.conflicts = FALSE)
library(readr)

visits <- read_csv("/app/input/visits.csv", col_types = cols(VISITNUM = "d", .default = "c"))
scores <- read_csv("/app/input/qs.csv", col_types = cols(VISITNUM = "d", QSSTRESN = "d", .default = "c"))

carry_forward <- function(values) c(NA, values[!is.na(values)])[cumsum(!is.na(values)) + 1]

read_csv("/app/input/adsl.csv", col_types = cols(.default = "c")) |>
  filter(ITTFL == "Y") |>
  merge(visits, by = "STUDYID") |>
  left_join(scores, by = c("STUDYID", "USUBJID", "VISITNUM")) |>
  arrange(VISITNUM) |>
  group_by(STUDYID, USUBJID) |>
  transmute(
    PARAMCD = "PAIN", AVISITN = VISITNUM, AVISIT = VISIT, AVAL = carry_forward(QSSTRESN),
    DTYPE = case_when(is.na(QSSTRESN) & !is.na(AVAL) ~ "LOCF")
  ) |>
  write_csv("/app/output/adqs.csv", na = "")
