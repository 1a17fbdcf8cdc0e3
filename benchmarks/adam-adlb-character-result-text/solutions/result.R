# Laboratory results as display text.
library(dplyr, warn.conflicts = FALSE)
library(readr)

# round() takes halves to the even digit. Adding zero turns -0 into 0.
fixed <- function(x, digits, width = 1) {
  rounded <- sign(x) * floor(abs(x) * 10^digits + 0.5 + 1e-8) / 10^digits + 0
  ifelse(is.na(x), NA_character_, formatC(rounded, format = "f", digits = digits, width = width))
}

read_csv("/app/input/lb.csv", col_types = cols(AVAL = "d", .default = "c")) |>
  mutate(AVALC = coalesce(fixed(AVAL, 2, width = 8), "NOT DONE"), AVALCS = fixed(AVAL, 1)) |>
  write_csv("/app/output/adlb.csv", na = "")
