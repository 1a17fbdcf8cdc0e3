# Write a specification that copies the CSV field V, which contains `cells`, to a labelled column.
write_copy_spec <- function(type, cells = character(), extra = NULL, derivation = "D.V") {
  dir.create(directory <- tempfile())
  records <- c("N,V", sprintf("%d,%s", seq_along(cells), enc2utf8(cells)))
  writeLines(records, file.path(directory, "d.csv"), useBytes = TRUE)
  writeLines(con = path <- file.path(directory, "spec.yaml"), c(
    'yamaa: "1.0"',
    "type: spec",
    "domain: X",
    "keys: [N]",
    "input: {D: d.csv}",
    "output: {path: x.csv, columns: [N, V]}",
    "columns:",
    "  - {name: N, type: int, derivation: D.N}",
    sprintf("  - {name: V, type: %s, label: Value, derivation: %s}", type, derivation),
    extra
  ))
  path
}

read_column <- function(...) structure(yamaa_spec(write_copy_spec(...))$run()$output$V, label = NULL)

round_trip_column <- function(type, values) {
  frame <- data.frame(N = seq_along(values))
  frame$V <- values
  run <- yamaa_domain(write_copy_spec(type), inputs = list(D = frame))
  expect_identical(run$issues$message, character())
  structure(run$output$V, label = NULL)
}
