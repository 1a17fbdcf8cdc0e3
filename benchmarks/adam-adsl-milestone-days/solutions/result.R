# Dates and study days of three milestones, by one rule.
library(dplyr, warn.conflicts = FALSE)
library(readr)

dm <- read_csv("/app/input/dm.csv", col_types = cols(RFXSTDTC = "D", .default = "c"))
ds <- read_csv("/app/input/ds.csv", col_types = cols(.default = "c"))

derive_milestone <- function(prefix, term, use_last_day = FALSE) {
  records <- filter(ds, DSDECOD == term)
  text <- records$DSSTDTC[match(dm$USUBJID, records$USUBJID)]
  is_partial <- nchar(text) %in% 7
  date <- as.Date(ifelse(is_partial, paste0(text, "-01"), text), "%Y-%m-%d")
  if (use_last_day) {
    month_end <- as.Date(format(date + 31, "%Y-%m-01"), "%Y-%m-%d") - 1
    date[is_partial] <- month_end[is_partial]
  }
  days <- as.numeric(date - dm$RFXSTDTC)
  setNames(tibble(date, case_when(is_partial ~ "D"), days + (days >= 0)), paste0(prefix, c("DT", "DTF", "DY")))
}

bind_cols(
  select(dm, USUBJID),
  derive_milestone("PD", "PROGRESSIVE DISEASE"),
  derive_milestone("EOS", "END OF STUDY", use_last_day = TRUE),
  derive_milestone("DTH", "DEATH")
) |>
  write_csv("/app/output/adsl.csv", na = "")
