test_that("yamaa_spec and yamaa_domain return the same labelled data frame", {
  path <- write_copy_spec("date", c("2024-01-31", ""))
  expected <- data.frame(N = 1:2)
  expected$V <- structure(as.Date(c("2024-01-31", NA)), label = "Value")
  expect_identical(yamaa_spec(path)$run()$output, expected)
  expect_identical(yamaa_domain(path)$output, expected)
})

test_that("a failed run has issues and no output, and cannot be saved", {
  run <- yamaa_spec(write_copy_spec("str", "a", derivation = "D.W"))$run()
  expect_null(run$output)
  expect_identical(run$status, "failed")
  expect_identical(run$issues$condition, "unknown_field")
  expect_identical(run$issues$line, 9L)
  expect_match(run$issues$spec_paths[[1]], "^columns.V")
  expect_output(print(run), "yamaa run of .*spec.yaml: failed, no output")
  expect_error(run$save(), "unknown_field")
})

test_that("a project's runs are indexed by name and saved together", {
  directory <- dirname(write_copy_spec("int", "7"))
  writeLines(c('yamaa: "1.0"', "type: project", "sdtm: {specs: [spec.yaml]}"), file.path(directory, "project.yaml"))
  run <- yamaa_project(file.path(directory, "project.yaml"))$run()
  expect_identical(run$names, "X")
  expect_identical(as.vector(run[["X"]]$output$V), 7L)
  expect_identical(readLines(run$save()), c("N,V", "1,7"))
})

test_that("paths, dictionaries and other functions' results are converted to R values", {
  domain <- yamaa_domain(write_copy_spec("str", "a"))
  expect_identical(basename(domain$save()), "x.csv")
  expect_identical(domain$inputs$D$V, "a")
  expect_match(yamaa_module()$schema("spec"), "json-schema")
  expect_true("output" %in% utils::.DollarNames(domain, "^out"))
})

test_that("no table needs pandas", {
  yamaa_domain(write_copy_spec("str"), inputs = list(D = data.frame(N = 1L, V = "a")))$output
  expect_false(reticulate::py_eval("'pandas' in __import__('sys').modules"))
})
