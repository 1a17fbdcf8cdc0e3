test_that("a refusal is a yamaa_error with issues and paths", {
  run <- yamaa_spec(write_copy_spec("str", "a", derivation = "D.W"))$run()
  error <- tryCatch(run$save(), yamaa_error = identity)
  expect_identical(error$issues$condition, "unknown_field")
  expect_identical(error$paths, character())
  expect_match(conditionMessage(error), "no variable W")
})

test_that("a whole number needs no L", {
  spec <- yamaa_spec(c(named = write_copy_spec("int", c("1", "2", "3"))))
  expect_identical(nrow(spec$run(threads = 1, parts = 2)$output), 3L)
  expect_error(spec$run(threads = 1.5), "positive integer", class = "yamaa_error")
  expect_error(spec$check(headers = NA), "true or false", class = "yamaa_error")
  expect_error(yamaa_spec(NA_character_), "must be a str", class = "yamaa_error")
  expect_identical(spec$run(inputs = list())$status, "succeeded")
})

test_that("a result has names, a length and a format", {
  run <- yamaa_spec(path <- write_copy_spec("int", "1"))$run()
  expect_identical(names(run), c("status", "output", "issues", "report", "timings", "save"))
  expect_length(run, 6)
  expect_identical(format(run), paste0("yamaa run of ", path, ": succeeded, 1 row x 2 columns, 0 issues"))
  expect_identical(run[["status"]], "succeeded")
  expect_invisible(run$save())
})

test_that("progress receives named lists, and its error is the parent of the refusal", {
  spec <- yamaa_spec(write_copy_spec("int", "1"))
  kinds <- character()
  spec$check(headers = TRUE, progress = function(event) kinds <<- c(kinds, event$kind))
  expect_identical(kinds, c("start", "end"))
  error <- tryCatch(spec$run(progress = function(event) stop("no display"))$save(), yamaa_error = identity)
  expect_match(conditionMessage(error$parent), "no display")
})

test_that("hms is time, and an unread duration is no error", {
  times <- hms::hms(c(0, 30600, NA, 86399))
  expect_equal(round_trip_column("time", times), times)
  frame <- data.frame(N = 1L, V = "a", LONG = hms::hms(90000), FRACTION = hms::hms(0.5))
  expect_identical(yamaa_spec(write_copy_spec("str"))$run(inputs = list(D = frame))$status, "succeeded")
})

test_that("the other functions of the package are exported", {
  path <- write_copy_spec("int", "1")
  result <- yamaa_lint(path)
  expect_identical(list(result$status, result$findings$finding, result$paths), list("failed", "missing_label", character()))
  expect_output(expect_identical(yamaa_cli(c("check", path)), 0L), "^yamaa check of .*: succeeded")
  expect_output(yamaa_cli("--version"), "host: r\n")
  expect_match(capture.output(yamaa_cli("other"), type = "message")[1], "^yamaa: ")
  expect_identical(yamaa_info()$host, "r")
  expect_true("unknown_field" %in% yamaa_conditions()$condition)
  expect_match(yamaa_schema("spec"), "yamaa spec")
  expect_identical(yamaa_spec(path)$resolve()$entries[[1]]$origins[["/domain"]]$line, 3L)
})

test_that("a member or an index that is refused signals yamaa_error", {
  directory <- dirname(write_copy_spec("int", "7"))
  project <- yamaa_project(file.path(directory, "project.yaml"))
  expect_error(project$names, "^cannot read", class = "yamaa_error")
  writeLines(c('yamaa: "1.0"', "type: project", "sdtm: {specs: [spec.yaml]}"), file.path(directory, "project.yaml"))
  expect_error(project$run()[["Y"]], "^cannot select Y", class = "yamaa_error")
  for (target in list(project, project$spec("X"))) {
    expect_identical(unserialize(serialize(target, NULL))$run()$status, "succeeded")
  }
})

test_that("a frame that cannot be read signals yamaa_error", {
  spec <- yamaa_spec(write_copy_spec("str"))
  invalid_text <- rawToChar(as.raw(c(0x61, 0xff)))
  columns <- list(
    "fraction" = .POSIXct(0.5, tz = "UTC"), "row 1, with the bytes 61 ff" = `Encoding<-`(invalid_text, "UTF-8"),
    "invalid text" = `Encoding<-`("\u00b5", "bytes"), "unsupported class" = 1i
  )
  for (expected in names(columns)) {
    error <- tryCatch(spec$run(inputs = list(D = data.frame(N = 1L, V = columns[[expected]]))), yamaa_error = identity)
    expect_match(paste(conditionMessage(error), error$issues$context), expected)
  }
})

test_that("a streamed output is a nanoarrow stream that is read once", {
  skip_if_not_installed("nanoarrow")
  spec <- yamaa_spec(write_copy_spec("str", c("a", "b")))
  kinds <- character()
  run <- spec$run(stream = TRUE, progress = function(event) kinds <<- c(kinds, event$kind))
  expect_identical(names(run), c("status", "output", "issues", "report", "timings", "save"))
  expect_length(kinds, 0)
  expect_s3_class(run$output, "nanoarrow_array_stream")
  expect_identical(as.data.frame(run$output)$V, c("a", "b"))
  expect_identical(c(run$status, utils::tail(kinds, 1)), c("succeeded", "batch"))
  expect_error(run$output, class = "yamaa_state_error")

  run <- spec$run(stream = TRUE)
  expect_identical(run$status, "succeeded")
  expect_s3_class(run$output, "data.frame")
  expect_error(as.data.frame(yamaa_spec(write_copy_spec("int", "a"))$run(stream = TRUE)$output), "conversion_failed")
})

test_that("an interrupt in the progress function is an interrupt of the call", {
  spec <- yamaa_spec(write_copy_spec("int", "1"))
  interrupt <- function(event) {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(5)
  }
  skip_on_os("windows")
  expect_identical(tryCatch(spec$run(progress = interrupt), interrupt = function(condition) "stopped"), "stopped")
})
