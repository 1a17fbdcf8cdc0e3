# Long comments split between words.
library(dplyr, warn.conflicts = FALSE)
library(readr)

get_piece <- function(text, index) {
  text <- gsub("\\s+", " ", text)
  vapply(regmatches(text, gregexpr("\\S.{0,199}(?= |$)", text, perl = TRUE)), function(pieces) pieces[index], "")
}

read_csv("/app/input/comments.csv", col_types = cols(.default = "c")) |>
  filter(!is.na(TEXT)) |>
  transmute(
    STUDYID, DOMAIN = "CO", USUBJID, COSEQ = LINE,
    COVAL = get_piece(TEXT, 1), COVAL1 = get_piece(TEXT, 2), COVAL2 = get_piece(TEXT, 3)
  ) |>
  write_csv("/app/output/co.csv", na = "")
