# The epoch in which a medication started.
library(dplyr, warn.conflicts = FALSE)
library(readr)

elements <- read_csv("/app/input/se.csv", col_types = cols(SESTDTC = "D", SEENDTC = "D", .default = "c"))
medications <- read_csv("/app/input/cm_raw.csv", col_types = cols(.default = "c"))

epochs <- merge(medications, elements, by = c("STUDYID", "USUBJID")) |>
  mutate(start = as.Date(CMSTDTC, format = "%Y-%m-%d")) |>
  filter(SESTDTC <= start, start <= SEENDTC) |>
  arrange(SESTDTC) |>
  group_by(STUDYID, USUBJID, CMSEQ) |>
  summarise(EPOCH = last(EPOCH), .groups = "drop")

medications |>
  left_join(epochs, by = c("STUDYID", "USUBJID", "CMSEQ")) |>
  transmute(STUDYID, DOMAIN = "CM", USUBJID, CMSEQ, CMTRT, CMSTDTC, EPOCH) |>
  write_csv("/app/output/cm.csv", na = "")
