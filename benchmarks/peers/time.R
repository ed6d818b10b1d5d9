# Arguments: package, expression, file of doubles, rows, columns. Prints the least time, and then the value.
arguments <- commandArgs(TRUE)
if (!suppressWarnings(suppressMessages(require(arguments[1], character.only = TRUE)))) quit()
n <- as.integer(arguments[4])
p <- as.integer(arguments[5])
values <- matrix(readBin(arguments[3], "double", n * (p + 1)), n)
X <- values[, 1:p]
y <- values[, p + 1]
colnames(X) <- paste0("x", 1:p)
expression <- parse(text = arguments[2])
times <- c()
while (sum(times) < 0.5) {
  started <- Sys.time()
  value <- eval(expression[[1]])
  times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
}
cat(min(times), "\n", paste(format(eval(expression[[2]]), digits = 15), collapse = ","), "\n", sep = "")
