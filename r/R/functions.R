# The callbacks through which the engine calls project functions that are written in R.

register_host <- function() {
  import_module("yamaa.api.installation")$set_host("r", as.character(getRversion()))
  callbacks <- lapply(list(get_package_version, bind_function), reticulate::r_to_py, convert = TRUE)
  do.call(import_module("yamaa.engine.udf.r_host")$register_host, callbacks)
}

get_package_version <- function(package) {
  if (!nzchar(system.file(package = package))) {
    return(NULL)
  }
  description <- utils::packageDescription(package)
  if (identical(description$Priority, "base")) "" else description$Version
}

# The arguments are passed by position, so that no parameter's name can match an argument of reticulate.
bind_function <- function(package, name, types) {
  implementation <- getExportedValue(package, name)
  stopifnot(is.function(implementation))
  function(...) {
    arguments <- stats::setNames(Map(decode_argument, list(...), types), names(types))
    if (isTRUE(session$is_command)) { # What the function prints must not mix with the command's output.
      sink(stderr())
      on.exit(sink())
    }
    tryCatch(
      encode_result(do.call(implementation, arguments)),
      error = function(error) list(kind = "error", value = conditionMessage(error))
    )
  }
}

decode_argument <- function(value, type) {
  if (is.null(value)) value <- switch(type, str = NA_character_, bool = NA, NA_real_)
  switch(type,
    date = .Date(value),
    datetime = .POSIXct(value, tz = "UTC"),
    time = as_hms(value),
    value
  )
}

encode_result <- function(x) {
  if (is.null(x) || (is.atomic(x) && length(x) == 1 && (is.na(x) || (is.double(x) && is.infinite(x))))) {
    return(list(kind = "missing"))
  }
  kind <- if (!is.atomic(x) || length(x) != 1 || !is.null(dim(x))) {
    "other"
  } else if (!is.object(x)) {
    if (is.character(x)) "str" else if (is.numeric(x)) "number" else "other"
  } else if (inherits(x, "Date")) {
    "date"
  } else if (inherits(x, "POSIXct") && isTRUE(attr(x, "tzone")[1] %in% c("UTC", "GMT"))) {
    "datetime"
  } else if (inherits(x, "hms") && units(x) == "secs") {
    "time"
  } else {
    "other"
  }
  value <- switch(kind,
    other = paste0("a ", class(x)[1], " of length ", length(x), if (inherits(x, "POSIXct")) " that is not in UTC"),
    str = to_utf8(as.vector(x), "The result"),
    as.double(unclass(x))
  )
  list(kind = kind, value = value)
}
