test_that("text keeps its characters, and only a missing value is NA", {
  expect_identical(read_column("str", c("NA", "", "\u00b5g \u65e5\u672c")), c("NA", NA, "\u00b5g \u65e5\u672c"))
})

test_that("floats are exact, and a missing one is NA and not NaN", {
  values <- read_column("float", c("0.30000000000000004", "", "-1e300"))
  expect_identical(values, c(0.1 + 0.2, NA, -1e300))
  expect_false(any(is.nan(values)))
})

test_that("integers use the narrowest exact type", {
  expect_identical(read_column("int", c("2147483647", "", "-1")), c(2147483647L, NA, -1L))
  expect_identical(read_column("int", c("-2147483648", "")), c(-2^31, NA))
  expect_identical(read_column("int", "9007199254740991"), 2^53 - 1)
  large <- c("9007199254740993", "-9223372036854775807", "-1", "9223372036854775807")
  expect_identical(as.character(read_column("int", c(large, ""))), c(large, NA))
  expect_error(read_column("int", "-9223372036854775808"), "V contains -2\\^63")
})

test_that("dates convert exactly from year 1 to year 9999", {
  days <- c("0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31")
  expect_identical(read_column("date", c(days, "")), as.Date(c(days, NA)))
})

test_that("a datetime prints as written, even in a daylight saving gap", {
  times <- c("2024-03-10T02:30:00", "1959-12-31T23:59:59", "9999-12-31T23:59:59")
  expect_identical(format(read_column("datetime", c(times, "")), "%Y-%m-%dT%H:%M:%S"), c(times, NA))
})

test_that("a column keeps its type with no rows, one row or no values", {
  classes <- c(str = "character", int = "integer", float = "numeric", date = "Date", datetime = "POSIXct")
  for (type in names(classes)) {
    for (cells in list(character(), "", c("", ""))) {
      values <- read_column(type, cells)
      expect_identical(class(values)[1], classes[[type]])
      expect_identical(is.na(values), rep(TRUE, length(cells)))
    }
  }
})

test_that("text with a NUL character is rejected", {
  expect_error(read_column("str", "a", derivation = "\"'a\\0b'\""), "V contains a NUL")
})

test_that("a data frame round-trips unchanged", {
  set.seed(1)
  columns <- list(
    str = c("NA", "\u00b5g", NA),
    int = c(sample.int(.Machine$integer.max, 50), NA),
    int = bit64::as.integer64(c("9007199254740993", "-1", NA)),
    float = c(rnorm(50) * 10^sample(-300:300, 50), NA),
    date = .Date(as.double(c(sample(-700000:2900000, 50), NA))),
    datetime = .POSIXct(c(round(runif(50, -6e10, 2.5e11)), NA), tz = "UTC"),
    str = "one row"
  )
  for (i in seq_along(columns)) expect_identical(round_trip_column(names(columns)[i], columns[[i]]), columns[[i]])
})

test_that("factors, encodings and time zones are read as R prints them", {
  expect_identical(round_trip_column("str", factor(c("b", NA, "a"))), c("b", NA, "a"))
  expect_identical(round_trip_column("str", iconv("\u00b5g", "UTF-8", "latin1")), "\u00b5g")
  expect_identical(round_trip_column("date", c(NA, NA)), as.Date(c(NA, NA)))
  expect_identical(round_trip_column("str", as.POSIXct("2024-07-01 08:30:00", tz = "Asia/Tokyo")), "2024-07-01T08:30:00")
  expect_error(round_trip_column("str", list(1, 2)), "V has the unsupported class list")
})
