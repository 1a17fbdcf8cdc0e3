# Dose, unit and frequency from free text.
library(dplyr, warn.conflicts = FALSE)
library(readr)

pattern <- "^([0-9]+(?:\\.[0-9]+)?) *(mg|mcg)\\b.*"

read_csv("/app/input/dosing.csv", col_types = cols(.default = "c")) |>
  mutate(text = tolower(DOSE), has_amount = grepl(pattern, text, perl = TRUE)) |>
  transmute(
    STUDYID, DOMAIN = "EX", USUBJID, EXSEQ = LINE,
    EXDOSE = case_when(has_amount ~ sub(pattern, "\\1", text, perl = TRUE)),
    EXDOSTXT = case_when(!has_amount ~ DOSE),
    EXDOSU = case_when(has_amount ~ sub("mcg", "ug", sub(pattern, "\\2", text, perl = TRUE))),
    EXDOSFRQ = case_when(grepl("(twice daily|bid)$", text) ~ "BID", grepl("(daily|qd)$", text) ~ "QD"),
    EXSTDTC = STARTED
  ) |>
  write_csv("/app/output/ex.csv", na = "")
