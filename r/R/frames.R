# Conversion between Polars frames and data frames. Numbers are transferred as raw bytes, which is
# exact and needs neither Arrow nor a reticulate version that supports the installed NumPy.

as_data_frame <- function(frame, labels = list()) {
  names <- from_python(frame$columns)
  columns <- lapply(names, function(name) structure(as_vector(frame$get_column(name)), label = labels[[name]]))
  list2DF(stats::setNames(columns, names), nrow = reticulate::py_len(frame))
}

as_array_stream <- function(table) {
  if (!requireNamespace("nanoarrow", quietly = TRUE)) signal_refusal("stream = TRUE needs the package nanoarrow")
  stream <- nanoarrow::nanoarrow_allocate_array_stream()
  address <- import_module("builtins")$int(nanoarrow::nanoarrow_pointer_addr_chr(stream))
  signal_refusals(table$export_stream(address))
  stream
}

as_vector <- function(series) {
  type <- reticulate::py_str(series$dtype$base_type())
  if (type == "List") {
    return(lapply(reticulate::py_to_r(series$to_list()), as.character))
  }
  values <- switch(type,
    Boolean = as.logical(read_doubles(series)),
    Float64 = read_doubles(series),
    Int32 = ,
    UInt32 = ,
    Int64 = read_integers(series),
    Date = .Date(read_doubles(series$to_physical())),
    Datetime = .POSIXct(read_doubles(series$dt$epoch("ms")) / 1000, tz = "UTC"),
    Time = as_hms(read_doubles(series$to_physical()) / 1e9),
    read_strings(series$cast(import_module("polars")$String))
  )
  values[read_doubles(series$is_null()) == 1] <- NA
  values
}

as_hms <- function(seconds) structure(seconds, units = "secs", class = c("hms", "difftime"))

read_doubles <- function(series, dtype = "Float64") {
  numbers <- series$cast(reticulate::py_get_attr(import_module("polars"), dtype))$fill_null(0L)$to_numpy()
  bytes <- reticulate::py_to_r(import_module("builtins")$bytearray(numbers$tobytes()))
  readBin(bytes, "double", length(bytes) / 8)
}

# Use the narrowest R type that represents every value exactly.
read_integers <- function(series) {
  values <- read_doubles(series)
  max_magnitude <- max(abs(values), 0)
  if (max_magnitude < 2^53) {
    return(if (max_magnitude <= .Machine$integer.max) as.integer(values) else values)
  }
  values <- structure(read_doubles(series, "Int64"), class = "integer64")
  if (any(is.na(bit64::as.integer64(values)))) {
    signal_refusal("Column ", from_python(series$name), " contains -2^63, which R represents as NA")
  }
  values
}

read_strings <- function(series) {
  if (from_python(series$str$contains("\\x00")$any())) {
    signal_refusal("Column ", from_python(series$name), " contains a NUL character, which would truncate an R string")
  }
  as.character(reticulate::py_to_r(series$fill_null("")$to_list()))
}

# enc2utf8() would replace an invalid byte with text such as <ff>.
to_utf8 <- function(text, description) {
  encodings <- Encoding(text)
  converted <- replace(text, encodings == "latin1", enc2utf8(text[encodings == "latin1"]))
  native <- text[encodings == "unknown"]
  decoded <- iconv(native, "", "UTF-8") # In the C locale this fails for UTF-8 text, which is then taken as it is.
  converted[encodings == "unknown"] <- ifelse(is.na(decoded), iconv(native, "UTF-8", "UTF-8"), decoded)
  is_invalid <- !is.na(text) & (encodings == "bytes" | is.na(converted) | !validUTF8(converted))
  if (!is.na(row <- match(TRUE, is_invalid))) {
    bytes <- paste(utils::head(charToRaw(text[row]), 40), collapse = " ")
    signal_refusal(description, " has invalid text in row ", row, ", with the bytes ", bytes)
  }
  converted
}

as_series <- function(x, name) {
  polars <- import_module("polars")
  to_numeric_series <- function(values, dtype = "float64") {
    polars$Series(name, import_module("numpy")$frombuffer(writeBin(as.double(values), raw()), dtype))
  }
  to_filled_series <- function(values) to_numeric_series(replace(values, is.na(values), 0))
  if (is.logical(x) && all(is.na(x))) x <- as.character(x) # R types an all-missing column as logical
  series <- if (inherits(x, "integer64")) {
    to_numeric_series(unclass(x), "int64")
  } else if (inherits(x, "Date")) {
    to_filled_series(floor(unclass(x)))$cast(polars$Int32)$cast(polars$Date)
  } else if (inherits(x, "POSIXt")) { # yamaa has no time zones, so use the local time
    local_time <- as.POSIXlt(x)
    seconds <- unclass(as.Date(local_time)) * 86400 + local_time$hour * 3600 + local_time$min * 60 + local_time$sec
    to_filled_series(round(seconds * 1e6))$cast(polars$Int64)$cast(polars$Datetime("us"))
  } else if (inherits(x, "difftime")) { # a duration is an error only if the specification reads it
    seconds <- as.numeric(x, units = "secs")
    is_time <- inherits(x, "hms") && all(seconds >= 0 & seconds < 86400, na.rm = TRUE)
    nanoseconds <- to_filled_series(round(seconds * 1e9))$cast(polars$Int64, strict = FALSE)
    nanoseconds$cast(if (is_time) polars$Time else polars$Duration("ns"))
  } else if (is.character(x) || is.factor(x)) {
    polars$Series(name, as.list(to_utf8(as.character(x), paste("Column", name))), polars$String)
  } else if (is.logical(x)) {
    to_filled_series(x)$cast(polars$Boolean)
  } else if (is.numeric(x) && is.null(dim(x))) {
    to_filled_series(unclass(x))$cast(if (is.integer(x)) polars$Int64 else polars$Float64)
  } else {
    hint <- "Convert it to character, numeric, Date, POSIXct or hms."
    signal_refusal("Column ", name, " has the unsupported class ", class(x)[1], ". ", hint)
  }
  series$set(to_numeric_series(is.na(x))$cast(polars$Boolean), NULL)
}
