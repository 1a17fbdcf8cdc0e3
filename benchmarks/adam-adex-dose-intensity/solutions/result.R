# Total dose and relative dose intensity.
library(dplyr, warn.conflicts = FALSE)
library(readr)

# round() goes to the even digit, so a half is rounded up explicitly.
totals <- read_csv("/app/input/ex.csv", col_types = cols(PLANDOSE = "d", EXDOSE = "d", .default = "c")) |>
  group_by(STUDYID, USUBJID) |>
  summarise(
    TOTDOSE = sum(EXDOSE, na.rm = TRUE),
    NDOSE = sum(EXDOSE > 0, na.rm = TRUE),
    RDI = floor(1000 * TOTDOSE / sum(PLANDOSE) + 0.5 + 1e-9) / 10,
    .groups = "drop"
  )

c("TOTDOSE", "NDOSE", "RDI") |>
  lapply(function(code) transmute(totals, STUDYID, USUBJID, PARAMCD = code, AVAL = .data[[code]])) |>
  bind_rows() |>
  write_csv("/app/output/adex.csv", na = "")
