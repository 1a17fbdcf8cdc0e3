# Progression-free survival.
library(dplyr, warn.conflicts = FALSE)
library(readr)

assessments <- read_csv("/app/input/rs.csv", col_types = cols(RSDTC = "D", .default = "c")) |>
  group_by(STUDYID, USUBJID) |>
  summarise(
    progression = sort(RSDTC[RSSTRESC %in% "PD"])[1],
    assessed = sort(RSDTC[!RSSTRESC %in% "NE"], decreasing = TRUE)[1],
    .groups = "drop"
  )

read_csv("/app/input/adsl.csv", col_types = cols(RANDDT = "D", DTHDT = "D", .default = "c")) |>
  filter(!is.na(RANDDT)) |>
  left_join(assessments, by = c("STUDYID", "USUBJID")) |>
  mutate(event = pmin(progression, DTHDT, na.rm = TRUE)) |>
  transmute(
    STUDYID, USUBJID, PARAMCD = "PFS", STARTDT = RANDDT,
    ADT = coalesce(event, assessed, RANDDT),
    AVAL = as.integer(ADT - RANDDT) + 1L,
    CNSR = as.integer(is.na(event)),
    EVNTDESC = case_when(
      event == progression ~ "Progression",
      !is.na(event) ~ "Death",
      !is.na(assessed) ~ "Last assessment",
      TRUE ~ "Randomization"
    )
  ) |>
  write_csv("/app/output/adtte.csv", na = "")
