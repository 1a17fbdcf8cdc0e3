# Visit dates from the forms of each visit.
library(dplyr, warn.conflicts = FALSE)
library(readr)

get_study_day <- function(date, reference) as.integer(date - reference) + (date >= reference)

dm <- read_csv("/app/input/dm.csv", col_types = cols(RFSTDTC = "D", .default = "c"))

read_csv("/app/input/forms.csv", col_types = cols(FORMDT = "D", .default = "c")) |>
  filter(!is.na(FORMDT)) |>
  group_by(STUDYID, USUBJID, VISITNUM) |>
  summarise(VISIT = first(VISIT), SVSTDTC = min(FORMDT), SVENDTC = max(FORMDT), .groups = "drop") |>
  left_join(dm, by = c("STUDYID", "USUBJID")) |>
  transmute(
    STUDYID, DOMAIN = "SV", USUBJID, VISITNUM, VISIT, SVSTDTC, SVENDTC,
    SVSTDY = get_study_day(SVSTDTC, RFSTDTC), SVENDY = get_study_day(SVENDTC, RFSTDTC)
  ) |>
  write_csv("/app/output/sv.csv", na = "")
