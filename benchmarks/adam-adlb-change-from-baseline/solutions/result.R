# Change from baseline in laboratory results.
library(dplyr, warn.conflicts = FALSE)
library(readr)

adsl <- read_csv("/app/input/adsl.csv", col_types = cols(TRTSDT = "D", .default = "c"))

read_csv("/app/input/lb.csv", col_types = cols(LBSEQ = "i", LBSTRESN = "d", LBDTC = "D", .default = "c")) |>
  rename(PARAMCD = LBTESTCD, ADT = LBDTC, AVAL = LBSTRESN) |>
  left_join(adsl, by = c("STUDYID", "USUBJID")) |>
  arrange(ADT, LBSEQ) |>
  group_by(USUBJID, PARAMCD) |>
  mutate(
    baseline = row_number() == max(0, which(!is.na(AVAL) & ADT <= TRTSDT)),
    ABLFL = if_else(baseline, "Y", NA_character_),
    BASE = AVAL[baseline][1],
    CHG = if_else(ADT > TRTSDT, AVAL - BASE, NA_real_),
    PCHG = if_else(BASE != 0, 100 * CHG / BASE, NA_real_)
  ) |>
  select(STUDYID, USUBJID, LBSEQ, PARAMCD, ADT, AVAL, ABLFL, BASE, CHG, PCHG) |>
  write_csv("/app/output/adlb.csv", na = "")
