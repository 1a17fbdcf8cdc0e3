\name{yamaa}
\alias{yamaa_spec}
\alias{yamaa_project}
\alias{yamaa_domain}
\alias{yamaa_module}
\alias{yamaa_cli}
\alias{yamaa_conditions}
\alias{yamaa_info}
\alias{yamaa_lint}
\alias{yamaa_read_odm}
\alias{yamaa_schema}
\alias{yamaa_selftest}
\title{Run yamaa specifications from R}
\description{
  \code{yamaa_spec()} and \code{yamaa_project()} load a specification and a project, to check or run.
  \code{yamaa_domain()} runs a specification immediately. \code{yamaa_module()} returns the Python package.
  The other functions call the Python function of the same name. A refusal is a condition of class
  \code{yamaa_error}, with \code{issues} and \code{paths}.
}
\usage{
yamaa_spec(path)
yamaa_project(path)
yamaa_domain(path, inputs = NULL)
yamaa_module()
yamaa_cli(arguments)
yamaa_conditions()
yamaa_info()
yamaa_lint(paths, fix = FALSE, portable = FALSE)
yamaa_read_odm(source, ...)
yamaa_schema(type)
yamaa_selftest()
}
\arguments{
  \item{arguments}{The words of a command line after \code{yamaa}.}
  \item{paths}{Specifications, projects and directories.}
  \item{fix}{Whether to apply the automatic fixes.}
  \item{portable}{Whether to list each use of something that yamaa 1.0.0 lacks.}
  \item{source}{An ODM XML file, or a TAR archive that holds one.}
  \item{...}{The archive member to read, and the limits.}
  \item{type}{A file type, such as \code{"spec"}.}
  \item{path}{A YAML file.}
  \item{inputs}{A named list of data frames, which replace the files of those inputs.}
}
\value{
  An object with the members of its Python counterpart, accessed with \code{$}. Every table is a data frame,
  whose columns have their labels in the attribute \code{label}. After a failed run \code{output} is
  \code{NULL} and \code{issues} lists the causes.
}
\examples{
\dontrun{
adsl <- yamaa_spec("adsl.yaml")$run()$output
run <- yamaa_project("project.yaml")$run()
run[["ADSL"]]$output
run$save()
}
}
