# Write a project in which V is the result of the function `target` for the field V, which contains `cells`.
write_function_project <- function(target, parameter, type, returns, cells, test, implementations = "", lock = NULL) {
  derivation <- sprintf("{function: {name: f, args: {%s: W}}}", parameter)
  path <- write_copy_spec(returns, cells, sprintf("  - {name: W, type: %s, derivation: D.V}", type), derivation)
  write_file <- function(name, ...) writeLines(c(...), file.path(dirname(path), name))
  write_file(
    "f.yaml", 'yamaa: "1.0"', "type: function", "name: f", "description: F", paste("returns:", returns),
    sprintf("params: [{name: %s, type: %s}]", parameter, type),
    sprintf("implementations: {%sr: '%s'}", implementations, target),
    "tests:",
    sprintf("- {id: a, covers: [normal, boundary, numeric-comparison], args: {%s: %s}, result: %s}", parameter, test[1], test[2]),
    sprintf("- {id: b, covers: ['short-circuit-missing:%s'], args: {%s: null}, result: null}", parameter, parameter)
  )
  if (!is.null(lock)) write_file("renv.lock", lock)
  write_file(
    "project.yaml", 'yamaa: "1.0"', "type: project", "functions: [f.yaml]", "sdtm: {specs: [spec.yaml]}",
    if (!is.null(lock)) "environments: {r: {lock: renv.lock}}"
  )
  yamaa_project(file.path(dirname(path), "project.yaml"))
}

run_function <- function(...) write_function_project(...)$spec("X")$run(parts = 2)

test_that("a dataset whose functions run in R is always rebuilt", {
  project <- write_function_project("base::sqrt", "x", "int", "int", "9", c(4, 2))
  project$update()
  expect_identical(project$update()[["X"]]$stale_reasons, "a function runs in R, so its results cannot be fingerprinted")
})

test_that("each type reaches an R function and returns from it unchanged", {
  cells <- list(
    str = "\u00b5g", int = "9007199254740992", float = "0.30000000000000004", date = "0001-01-01",
    datetime = "9999-12-31T23:59:59", time = "23:59:59"
  )
  for (type in names(cells)) {
    literal <- if (type %in% c("int", "float")) cells[[type]] else if (type == "str") "a" else dQuote(cells[[type]], FALSE)
    run <- run_function("base::identity", "x", type, type, c(cells[[type]], ""), c(literal, literal))
    expect_identical(run$issues$message, character())
    expect_identical(structure(run$output$V, label = NULL), read_column(type, c(cells[[type]], "")))
  }
})

test_that("an error, a wrong result and a failed test each have their condition", {
  get_condition <- function(...) run_function(...)$issues$condition
  expect_identical(get_condition("base::seq_len", "length.out", "int", "int", "2", c(1, 1)), "invalid_function_result")
  expect_identical(get_condition("base::sqrt", "x", "int", "int", "2", c(4, 2)), "invalid_function_result")
  expect_identical(get_condition("base::sqrt", "x", "int", "int", "4", c(4, 3)), "function_conformance_failed")
  expect_identical(get_condition("base::sqrt", "x", "int", "int", "9007199254740993", c(4, 2)), "function_call_failed")
  expect_identical(get_condition("base::as.Date", "x", "str", "date", "no", c("'2024-01-02'", "2024-01-02")), "function_call_failed")
  expect_identical(get_condition("base::absent", "x", "int", "int", "4", c(4, 2)), "function_file_invalid")
})

test_that("a lock must pin the installed version of the function's package", {
  run_locked <- function(version) {
    lock <- sprintf('{"R": {"Version": "4"}, "Packages": {"hms": {"Package": "hms", "Version": "%s"}}}', version)
    run_function("hms::hms", "seconds", "int", "time", "60", c(1, "'00:00:01'"), lock = lock)
  }
  expect_identical(format(run_locked(utils::packageDescription("hms")$Version)$output$V), "00:01:00")
  expect_identical(run_locked("0.0.1")$issues$condition, "runtime_artifact_mismatch")
})

test_that("Python runs a function whose R package is not installed", {
  run <- run_function("absent::f", "s", "str", "str", "a b", c("a", "a"), "python: shlex.quote, ")
  expect_identical(as.vector(run$output$V), "'a b'")
})

test_that("what a function prints stays out of a command's output", {
  project <- write_function_project("base::print", "x", "int", "int", "9", c(4, 4))
  printed <- capture.output(type = "message", output <- capture.output(yamaa_cli(c("--format", "json", "run", project$path))))
  expect_identical(list(startsWith(output, "{"), printed), list(TRUE, c("[1] 4", "[1] 9")))
})
