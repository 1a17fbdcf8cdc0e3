# Reference ranges by test and sex.
library(dplyr, warn.conflicts = FALSE)
library(readr)

dm <- read_csv("/app/input/dm.csv", col_types = cols(.default = "c"))
ranges <- read_csv("/app/input/lbrange.csv", col_types = cols(NRLO = "d", NRHI = "d", .default = "c"))

read_csv("/app/input/lb_raw.csv", col_types = cols(LBSTRESN = "d", .default = "c")) |>
  left_join(dm, by = c("STUDYID", "USUBJID")) |>
  left_join(ranges, by = c("LBTESTCD", "SEX"), na_matches = "never") |>
  transmute(
    DOMAIN = "LB", STUDYID, USUBJID, LBSEQ, LBTESTCD, LBSTRESN,
    LBSTRESU = UNIT, LBSTNRLO = NRLO, LBSTNRHI = NRHI,
    LBNRIND = case_when(
      is.na(LBSTRESN) | is.na(NRLO) | is.na(NRHI) ~ NA_character_,
      LBSTRESN < NRLO ~ "LOW",
      LBSTRESN > NRHI ~ "HIGH",
      TRUE ~ "NORMAL"
    )
  ) |>
  write_csv("/app/output/lb.csv", na = "")
