# Sampling times relative to dosing.
library(dplyr, warn.conflicts = FALSE)
library(readr)

parse_minutes <- function(text) as.POSIXct(text, format = "%Y-%m-%dT%H:%M", tz = "UTC")
format_seconds <- function(time) format(time, "%Y-%m-%dT%H:%M:%S")
count_hours <- function(start, end) as.numeric(difftime(end, start, units = "hours"))
get_component <- function(duration, unit) {
  as.numeric(ifelse(grepl(unit, duration), sub(paste0(".*[^0-9]([0-9]+)", unit, ".*"), "\\1", duration), "0"))
}

doses <- read_csv("/app/input/ex.csv", col_types = cols(.default = "c")) |>
  transmute(USUBJID, dosed = parse_minutes(EXSTDTC))

read_csv("/app/input/pc.csv", col_types = cols(.default = "c")) |>
  mutate(drawn = parse_minutes(PCDTC)) |>
  merge(doses, by = "USUBJID", all.x = TRUE) |>
  arrange(dosed) |>
  group_by(STUDYID, USUBJID, PCSEQ, PCSTRESC, PCELTM, drawn) |>
  summarise(first_dose = dosed[1], reference = dosed[max(1, which(dosed < drawn))], .groups = "drop") |>
  transmute(
    STUDYID, USUBJID, PCSEQ,
    ADTM = format_seconds(drawn), PCRFTDTM = format_seconds(reference),
    AFRLT = count_hours(first_dose, drawn), ARRLT = count_hours(reference, drawn),
    NRRLT = (get_component(PCELTM, "H") + get_component(PCELTM, "M") / 60) * if_else(startsWith(PCELTM, "-"), -1, 1),
    AVAL = if_else(PCSTRESC == "BLQ", "0", PCSTRESC)
  ) |>
  write_csv("/app/output/adpc.csv", na = "")
