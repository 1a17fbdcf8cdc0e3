# Demographics from one record per form item.
library(dplyr, warn.conflicts = FALSE)
library(readr)

read_csv("/app/input/items.csv", col_types = cols(.default = "c")) |>
  group_by(STUDYID, SITEID, SUBJID) |>
  summarise(
    birth = VALUE[ITEM == "BIRTH"][1], consent = VALUE[ITEM == "CONSENT"][1], sex = toupper(VALUE[ITEM == "SEX"][1]),
    .groups = "drop"
  ) |>
  transmute(
    STUDYID, DOMAIN = "DM", USUBJID = paste(STUDYID, SITEID, SUBJID, sep = "-"), SUBJID, SITEID,
    RFICDTC = consent, BRTHDTC = birth,
    AGE = (as.integer(gsub("-", "", consent)) - as.integer(gsub("-", "", birth))) %/% 10000L,
    AGEU = case_when(!is.na(AGE) ~ "YEARS"),
    SEX = case_when(sex == "MALE" ~ "M", sex == "FEMALE" ~ "F", is.na(sex) ~ "U")
  ) |>
  write_csv("/app/output/dm.csv", na = "")
