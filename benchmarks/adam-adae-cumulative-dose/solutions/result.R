# Last dose and cumulative dose at the onset of an adverse event.
library(dplyr, warn.conflicts = FALSE)
library(readr)

interval_days <- c(QD = 1, QOD = 2, Q2W = 14)

ex <- read_csv("/app/input/ex.csv", col_types = cols(EXDOSE = "d", EXSTDTC = "D", EXENDTC = "D", .default = "c")) |>
  mutate(STEP = unname(interval_days[EXDOSFRQ]), COUNT = as.numeric(EXENDTC - EXSTDTC) %/% STEP + 1)

doses <- ex[rep(seq_len(nrow(ex)), ex$COUNT), ] |>
  transmute(USUBJID, EXDOSE, DOSEDT = EXSTDTC + STEP * (sequence(ex$COUNT) - 1))

adae <- read_csv("/app/input/ae.csv", col_types = cols(AESTDTC = "D", .default = "c")) |>
  rename(ASTDT = AESTDTC)

taken <- merge(adae, doses, by = "USUBJID") |>
  filter(DOSEDT <= ASTDT) |>
  arrange(DOSEDT) |>
  group_by(USUBJID, AESEQ) |>
  summarise(LDOSEDT = last(DOSEDT), LDOSE = last(EXDOSE), CUMDOSE = sum(EXDOSE), .groups = "drop")

adae |>
  left_join(taken, by = c("USUBJID", "AESEQ")) |>
  mutate(CUMDOSE = coalesce(CUMDOSE, 0)) |>
  write_csv("/app/output/adae.csv", na = "")
