# The mean of replicate ECG readings.
library(dplyr, warn.conflicts = FALSE)
library(readr)

readings <- read_csv("/app/input/eg.csv", col_types = cols(STUDYID = "c", USUBJID = "c", .default = "d")) |>
  transmute(STUDYID, USUBJID, PARAMCD = "QTCF", AVISITN = VISITNUM, EGREPNUM, AVAL = EGSTRESN)

# round() goes to the even digit, so a half is rounded up explicitly.
averages <- readings |>
  filter(!is.na(AVAL)) |>
  group_by(STUDYID, USUBJID, PARAMCD, AVISITN) |>
  summarise(AVAL = floor(mean(AVAL) + 0.5 + 1e-9), .groups = "drop") |>
  mutate(DTYPE = "AVERAGE", CRIT1FL = if_else(AVAL > 450, "Y", "N"))

bind_rows(readings, averages) |>
  arrange(AVISITN, EGREPNUM) |>
  group_by(STUDYID, USUBJID) |>
  mutate(ASEQ = row_number(), .after = USUBJID) |>
  write_csv("/app/output/adeg.csv", na = "")
