library(testthat)
library(yamaa)

test_check("yamaa")
