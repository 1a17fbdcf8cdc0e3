# Treatment emergence with partial start dates.
library(dplyr, warn.conflicts = FALSE)
library(readr)

adsl <- read_csv("/app/input/adsl.csv", col_types = cols(.default = "c"))

read_csv("/app/input/ae.csv", col_types = cols(.default = "c")) |>
  left_join(adsl, by = c("STUDYID", "USUBJID")) |>
  mutate(
    earliest = as.Date(substr(paste0(AESTDTC, "-01-01"), 1, 10), format = "%Y-%m-%d"),
    ASTDT = if_else(coalesce(startsWith(TRTSDT, AESTDTC), FALSE), as.Date(TRTSDT), earliest),
    ASTDTF = case_when(nchar(AESTDTC) == 4 ~ "M", nchar(AESTDTC) == 7 ~ "D"),
    days = as.integer(ASTDT - as.Date(TRTSDT)),
    ASTDY = days + (days >= 0),
    TRTEMFL = case_when(days >= 0 & ASTDT <= as.Date(TRTEDT) + 28 ~ "Y")
  ) |>
  select(STUDYID, USUBJID, AESEQ, AESTDTC, TRTSDT, ASTDT, ASTDTF, ASTDY, TRTEMFL) |>
  write_csv("/app/output/adae.csv", na = "")
