# Analysis visits from study-day windows.
library(dplyr, warn.conflicts = FALSE)
library(readr)

windows <- read_csv("/app/input/windows.csv", col_types = cols(STUDYID = "c", AVISIT = "c", .default = "d"))
rows <- read_csv("/app/input/vs.csv", col_types = cols(VSSTRESN = "d", VSDY = "d", .default = "c")) |>
  transmute(STUDYID, USUBJID, VSSEQ, PARAMCD = VSTESTCD, ADY = VSDY, AVAL = VSSTRESN)

visits <- merge(rows, windows, by = "STUDYID") |>
  filter(AWLO <= ADY, ADY <= AWHI) |>
  mutate(AWTDIFF = abs(ADY - AWTARGET)) |>
  arrange(is.na(AVAL), AWTDIFF, desc(ADY)) |>
  group_by(STUDYID, USUBJID, PARAMCD, AVISIT) |>
  mutate(ANL01FL = case_when(row_number() == 1 & !is.na(AVAL) ~ "Y")) |>
  ungroup() |>
  select(STUDYID, USUBJID, VSSEQ, AVISIT, AWTARGET, AWTDIFF, ANL01FL)

rows |>
  left_join(visits, by = c("STUDYID", "USUBJID", "VSSEQ")) |>
  write_csv("/app/output/advs.csv", na = "")
