# Treatment dates and the safety population.
library(dplyr, warn.conflicts = FALSE)
library(readr)

codes <- c("Placebo" = 0, "Orcanib 50 mg" = 50, "Orcanib 100 mg" = 100)

treated <- read_csv("/app/input/ex.csv", col_types = cols(EXDOSE = "d", EXSTDTC = "D", EXENDTC = "D", .default = "c")) |>
  filter(EXDOSE > 0 | EXTRT == "PLACEBO") |>
  group_by(USUBJID) |>
  summarise(TRTSDT = min(EXSTDTC), TRTEDT = max(EXSTDTC, EXENDTC, na.rm = TRUE))

read_csv("/app/input/dm.csv", col_types = cols(.default = "c")) |>
  left_join(treated, by = "USUBJID") |>
  transmute(
    STUDYID, USUBJID, TRT01P = ARM, TRT01PN = unname(codes[ARM]), TRTSDT, TRTEDT,
    TRTDURD = as.integer(TRTEDT - TRTSDT) + 1,
    SAFFL = if_else(is.na(TRTSDT), "N", "Y")
  ) |>
  write_csv("/app/output/adsl.csv", na = "")
