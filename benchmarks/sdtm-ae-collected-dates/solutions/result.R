# Adverse event start dates from collected text.
library(dplyr, warn.conflicts = FALSE)
library(readr)

format_iso <- function(onset) {
  width <- nchar(onset)
  year <- substring(onset, width - 3)
  month <- match(toupper(substr(onset, width - 6, width - 4)), toupper(month.abb))
  case_when(
    width == 9 ~ sprintf("%s-%02d-%s", year, month, substr(onset, 1, 2)),
    width == 7 ~ sprintf("%s-%02d", year, month),
    TRUE ~ onset
  )
}

dm <- read_csv("/app/input/dm.csv", col_types = cols(RFSTDTC = "D", .default = "c"))

read_csv("/app/input/ae_raw.csv", col_types = cols(GRADE = "i", .default = "c")) |>
  left_join(dm, by = c("STUDYID", "USUBJID")) |>
  mutate(AESTDTC = format_iso(ONSET), days = as.integer(as.Date(AESTDTC, format = "%Y-%m-%d") - RFSTDTC)) |>
  transmute(
    STUDYID, DOMAIN = "AE", USUBJID, AESEQ = LINE, AETERM = toupper(EVENT),
    AESEV = c("MILD", "MODERATE", "SEVERE")[GRADE], AESTDTC, AESTDY = days + (days >= 0)
  ) |>
  write_csv("/app/output/ae.csv", na = "")
