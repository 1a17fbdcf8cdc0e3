# Tumor responses confirmed by a later assessment.
library(dplyr, warn.conflicts = FALSE)
library(readr)

adrs <- read_csv("/app/input/rs.csv", col_types = cols(RSDTC = "D", .default = "c")) |>
  select(USUBJID, ADT = RSDTC, AVALC = RSSTRESC)

pairs <- merge(adrs, select(adrs, USUBJID, LATERDT = ADT, LATER = AVALC), by = "USUBJID") |>
  filter(LATERDT > ADT)

confirmations <- pairs |>
  filter(AVALC %in% c("CR", "PR"), LATER == "CR" | LATER == AVALC, LATERDT >= ADT + 28) |>
  arrange(LATERDT) |>
  distinct(USUBJID, ADT, .keep_all = TRUE) |>
  select(USUBJID, ADT, CONFDT = LATERDT) |>
  inner_join(pairs, by = c("USUBJID", "ADT")) |>
  filter(LATERDT <= CONFDT) |>
  group_by(USUBJID, ADT, CONFDT) |>
  summarise(
    NECOUNT = sum(LATER == "NE"),
    CONFFL = case_when(NECOUNT <= 1 & !any(LATER %in% c("SD", "PD")) ~ "Y"),
    .groups = "drop"
  )

adrs |>
  left_join(confirmations, by = c("USUBJID", "ADT")) |>
  write_csv("/app/output/adrs.csv", na = "")
