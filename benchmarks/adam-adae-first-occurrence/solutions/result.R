# First occurrences of adverse events.
library(dplyr, warn.conflicts = FALSE)
library(readr)

first_emergent <- function(emergent) if_else(emergent & cumsum(emergent) == 1, "Y", NA_character_)

read_csv("/app/input/ae.csv", col_types = cols(AESEQ = "i", ASTDT = "D", .default = "c")) |>
  mutate(ASEVN = match(AESEV, c("MILD", "MODERATE", "SEVERE")), emergent = TRTEMFL %in% "Y") |>
  arrange(ASTDT, AESEQ) |>
  group_by(USUBJID, AEDECOD) |>
  mutate(AOCCPFL = first_emergent(emergent)) |>
  group_by(USUBJID) |>
  mutate(AOCCFL = first_emergent(emergent)) |>
  arrange(desc(ASEVN), ASTDT, AESEQ) |>
  mutate(AOCCIFL = first_emergent(emergent)) |>
  select(STUDYID, USUBJID, AESEQ, AEDECOD, ASTDT, TRTEMFL, ASEVN, AOCCFL, AOCCPFL, AOCCIFL) |>
  write_csv("/app/output/adae.csv", na = "")
