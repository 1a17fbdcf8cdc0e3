# R wrappers for Python objects. reticulate's automatic conversion is disabled, because it overflows
# on large integers and needs pandas for tables.

yamaa_spec <- function(path) yamaa_module()$spec(expand_path(path))

yamaa_project <- function(path) yamaa_module()$project(expand_path(path))

yamaa_domain <- function(path, inputs = NULL) yamaa_module()$yamaa_domain(expand_path(path), inputs = inputs)

yamaa_read_odm <- function(source, ...) yamaa_module()$read_odm(expand_path(source), ...)

yamaa_schema <- function(type) yamaa_module()$schema(type)

yamaa_conditions <- function() yamaa_module()$conditions()

yamaa_info <- function() yamaa_module()$info()

yamaa_selftest <- function() yamaa_module()$selftest()

# Python writes to the descriptors of the process, which bypass a sink such as that of capture.output().
yamaa_cli <- function(arguments) {
  cli <- yamaa_module()$cli
  sys <- import_module("sys")
  connections <- list(stdout = stdout(), stderr = stderr())[c(sink.number() > 0, sink.number("message") != 2)]
  originals <- sapply(names(connections), function(name) reticulate::py_get_attr(sys, name), simplify = FALSE)
  on.exit(for (name in names(connections)) {
    cat(from_python(reticulate::py_get_attr(sys, name)$getvalue()), file = connections[[name]])
    reticulate::py_set_attr(sys, name, originals[[name]])
  })
  was_command <- session$is_command
  session$is_command <- TRUE
  on.exit(session$is_command <- was_command, add = TRUE)
  for (name in names(connections)) reticulate::py_set_attr(sys, name, import_module("io")$StringIO())
  invisible(cli(as.list(unname(as.character(arguments)))))
}

# The Python result is also a table, which `from_python` would convert without its other members.
yamaa_lint <- function(paths, fix = FALSE, portable = FALSE) {
  lint <- get_python_object(yamaa_module())$lint
  wrap_object(call_python(lint, list(as.list(expand_path(paths)), fix = fix, portable = portable)))
}

# R's home directory may differ from Python's, as on Windows.
expand_path <- function(path) if (is.character(path)) path.expand(as.vector(path)) else path

session <- new.env()

yamaa_module <- function() {
  module <- tryCatch(import_module("yamaa"), error = function(error) {
    hint <- "Install yamaa-py, and set RETICULATE_PYTHON to that Python before reticulate is initialized."
    stop(conditionMessage(error), "\n", hint, call. = FALSE)
  })
  if (!isTRUE(session$is_registered)) register_host()
  session$is_registered <- TRUE
  from_python(module)
}

import_module <- function(module) reticulate::import(module, convert = FALSE)

# A specification or project also holds its pickle, since saveRDS() cannot store a reference to a Python object.
wrap_object <- function(x) {
  is_target <- inherits(x, c("yamaa.api.specification.Spec", "yamaa.api.project.Project"))
  pickle <- if (is_target) reticulate::py_to_r(import_module("builtins")$bytearray(import_module("pickle")$dumps(x)))
  structure(list(object = x, pickle = pickle), class = "yamaa_object")
}

get_python_object <- function(x) {
  object <- .subset2(x, "object")
  if (is.null(.subset2(x, "pickle")) || !reticulate::py_is_null_xptr(object)) {
    return(object)
  }
  import_module("pickle")$loads(.subset2(x, "pickle"))
}

`$.yamaa_object` <- function(x, name) {
  object <- get_python_object(x)
  # The Polars frame that yamaa_domain() returns has no labels, so use the table of its run.
  if (name == "output" && inherits(object, "yamaa.api.domain.DomainRun")) object <- object$run
  member <- from_python(signal_refusals(reticulate::py_get_attr(object, name)))
  if (name == "save" && is.function(member)) function(...) invisible(member(...)) else member
}

`[[.yamaa_object` <- function(x, name) {
  object <- get_python_object(x)
  if (!reticulate::py_has_attr(object, "__getitem__")) {
    return(`$.yamaa_object`(x, name))
  }
  from_python(signal_refusals(object$`__getitem__`(if (is.numeric(name)) names(x)[[name]] else name)))
}

.DollarNames.yamaa_object <- function(x, pattern = "") {
  grep(pattern, grep("^[^_]", reticulate::py_list_attributes(get_python_object(x)), value = TRUE), value = TRUE)
}

names.yamaa_object <- function(x) {
  object <- get_python_object(x)
  if (inherits(object, "yamaa.api.project_run.ProjectRun")) {
    return(x$names)
  }
  members <- c(
    "status", "output", "issues", "report", "unverified", "created", "findings", "paths", "cases", "info", "timings", "save"
  )
  available <- .DollarNames(x)
  if ("status" %in% available) intersect(members, available) else available
}

length.yamaa_object <- function(x) length(names(x))

format.yamaa_object <- function(x, ...) {
  text <- signal_refusals(import_module("builtins")$repr(get_python_object(x)))
  strsplit(reticulate::py_to_r(text), "\n", fixed = TRUE)[[1]]
}

print.yamaa_object <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}

str.yamaa_object <- function(object, ...) print(object)

`$.yamaa_origin` <- function(x, name) attr(x, "details")[[name]]

call_python <- function(callable, arguments) {
  if (!length(arguments[["inputs"]])) arguments[["inputs"]] <- NULL # An empty list has no names, so it is no dict.
  signal_refusals(do.call(callable$`__call__`, lapply(arguments, to_python)))
}

signal_refusals <- function(expression) tryCatch(expression, yamaa.diagnostics.diagnostic.Error = signal_yamaa_error)

# For a refusal of this package, which no issue explains.
signal_refusal <- function(...) {
  issues <- from_python(import_module("yamaa")$Error()$issues)
  stop(errorCondition(paste0(...), issues = issues, paths = character(), class = "yamaa_error"))
}

signal_yamaa_error <- function(error) {
  get_member <- function(name) import_module("builtins")$getattr(error, name)
  is_state_error <- inherits(error, "yamaa.diagnostics.diagnostic.StateError")
  stop(errorCondition(
    reticulate::py_str(error),
    issues = from_python(get_member("issues")),
    paths = from_python(get_member("paths")),
    parent = reticulate::py_to_r(get_member("__cause__")),
    class = c(if (is_state_error) "yamaa_state_error", "yamaa_error")
  ))
}

from_python <- function(x) {
  is_builtin <- function(...) inherits(x, paste0("python.builtin.", c(...)))
  if (inherits(x, "yamaa.runner.stream.StreamedTable")) {
    as_array_stream(x)
  } else if (inherits(x, "yamaa.table.Table")) {
    as_data_frame(x$to_polars(), from_python(x$labels))
  } else if (inherits(x, "polars.dataframe.frame.DataFrame")) {
    as_data_frame(x)
  } else if (inherits(x, "yamaa.api.resolution.Origin")) {
    structure(reticulate::py_str(x), details = from_python(x$details), class = "yamaa_origin")
  } else if (is_builtin("NoneType", "bool", "float", "str")) {
    reticulate::py_to_r(x)
  } else if (is_builtin("int")) {
    as_vector(import_module("polars")$Series(list(x)))
  } else if (is_builtin("dict")) {
    stats::setNames(convert_elements(x$values()), unlist(convert_elements(x$keys())))
  } else if (is_builtin("list", "tuple")) {
    values <- convert_elements(x)
    if (all(vapply(values, is.character, NA))) as.character(values) else values
  } else if (is_builtin("function", "method")) {
    function(...) from_python(call_python(x, list(...)))
  } else if (reticulate::py_has_attr(x, "__fspath__")) {
    from_python(x$`__fspath__`())
  } else {
    wrap_object(x)
  }
}

convert_elements <- function(x) {
  x <- import_module("builtins")$list(x)
  lapply(seq_len(reticulate::py_len(x)) - 1L, function(i) from_python(x$`__getitem__`(i)))
}

to_python <- function(x) {
  if (inherits(x, "yamaa_object")) {
    get_python_object(x)
  } else if (is.data.frame(x)) {
    import_module("polars")$DataFrame(unname(Map(as_series, x, names(x))))
  } else if (is.list(x)) {
    lapply(x, to_python)
  } else if (is.function(x) && !inherits(x, "python.builtin.object")) {
    function(event) {
      x(from_python(reticulate::r_to_py(event)))
      NULL
    }
  } else if (is.atomic(x) && length(x) == 1 && is.na(x)) {
    NaN # Every argument refuses it, whereas reticulate would convert NA to True or "NA".
  } else if (is.character(x)) {
    as.vector(x) # without names, or a class such as fs_path
  } else if (is.double(x) && !is.object(x) && length(x) == 1 && isTRUE(x == trunc(x) && abs(x) < 2^53)) {
    import_module("builtins")$int(x) # R writes an integer as 4L, but 4 is meant as one too
  } else {
    x
  }
}
