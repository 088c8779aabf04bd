# A start for your own analysis, in base R. Run `facetrials analyze`, then this, in the study's
# folder: Rscript analysis/example.R

tables <- Sys.glob("analysis/results/*/trials.csv")
if (length(tables) == 0) {
  stop("There are no results here. Run `facetrials analyze` in the study's folder.")
}

for (path in tables) {
  # Ids are text: read as a number, 007 would become 7. codebook.csv explains every column.
  ids <- c(participant = "character", session = "character", item = "character")
  trials <- read.csv(path, colClasses = ids, na.strings = "", check.names = FALSE, encoding = "UTF-8")
  trials <- trials[trials$analysed == 1, ]
  if (nrow(trials) == 0) next
  cat(sprintf("\n%s (%s data)\n", basename(dirname(path)), trials$source[1]))

  # Each observer's mean first, so that all count equally.
  conditions <- read.csv(file.path(dirname(path), "conditions.csv"), encoding = "UTF-8")
  for (factor in intersect(conditions$factor, names(trials))) {
    by_observer <- tapply(trials$correct, list(trials$session, trials[[factor]]), mean)
    print(colMeans(by_observer, na.rm = TRUE), digits = 3)
  }

  # The report's r²: fit each item's counts, and correlate fitted and observed proportions.
  targets <- c(tapply(trials$target, trials$item, sum))
  answers <- c(tapply(trials$target, trials$item, length))
  # Beyond the right answer, each answer has its own intercept and its own mean.
  target_is_right <- c(tapply(trials$target == trials$correct, trials$item, mean))
  kinds <- list(r2 = 0 * answers, r2_beyond = target_is_right)
  for (measure in names(kinds)) {
    kind <- kinds[[measure]]
    centred <- function(rate) rate - ave(rate, kind)
    for (column in grep("^evidence_", names(trials), value = TRUE)) {
      evidence <- c(tapply(trials[[column]], trials$item, mean))
      fit <- glm(cbind(targets, answers - targets) ~ kind + evidence, family = binomial)
      r <- cor(centred(fitted(fit)), centred(targets / answers))
      cat(sprintf("%s %.4f %s\n", measure, r^2, sub("^evidence_", "", column)))
    }
  }
}
