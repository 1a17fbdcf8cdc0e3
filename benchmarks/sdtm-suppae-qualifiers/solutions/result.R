# Supplemental qualifiers for adverse events.
library(dplyr, warn.conflicts = FALSE)
library(readr)

events <- read_csv("/app/input/ae_raw.csv", col_types = cols(.default = "c"))
terms <- c("Yes" = "Y", "No" = "N", "Not applicable" = "NA")

build_qualifier <- function(field, name, label) {
  events |>
    filter(!is.na(.data[[field]])) |>
    transmute(
      STUDYID, RDOMAIN = "AE", USUBJID, IDVAR = "AESEQ", IDVARVAL = AESEQ,
      QNAM = name, QLABEL = label, QVAL = terms[.data[[field]]], QORIG = "CRF"
    )
}

bind_rows(
  build_qualifier("SPECIAL", "AESI", "Event of Special Interest"),
  build_qualifier("DEVICE", "AERELDEV", "Related to Device")
) |>
  write_csv("/app/output/suppae.csv", na = "")
