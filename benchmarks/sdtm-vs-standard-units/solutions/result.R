# Vital signs in standard units.
library(dplyr, warn.conflicts = FALSE)
library(readr)

vitals <- read_csv("/app/input/vitals.csv", col_types = cols(VISITNUM = "i", .default = "c"))

bind_rows(
  mutate(vitals, VSTESTCD = "TEMP", VSORRES = TEMP, VSORRESU = TEMPU, VSSTRESU = "C"),
  mutate(vitals, VSTESTCD = "WEIGHT", VSORRES = WEIGHT, VSORRESU = WEIGHTU, VSSTRESU = "kg")
) |>
  filter(!is.na(VSORRES)) |>
  mutate(
    value = as.numeric(VSORRES),
    value = case_when(VSORRESU == "LB" ~ value * 0.45359237, VSORRESU == "F" ~ (value - 32) * 5 / 9, TRUE ~ value),
    VSSTRESN = sign(value) * floor(abs(value) * 10 + 0.5 + 1e-8) / 10
  ) |>
  arrange(USUBJID, VISITNUM, VSTESTCD) |>
  group_by(USUBJID) |>
  mutate(DOMAIN = "VS", VSSEQ = row_number()) |>
  select(STUDYID, DOMAIN, USUBJID, VSSEQ, VSTESTCD, VSORRES, VSORRESU, VSSTRESN, VSSTRESU, VISITNUM) |>
  write_csv("/app/output/vs.csv", na = "")
