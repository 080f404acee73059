"""The sphere, tiles, viewers, predictors, links and trace readers, for both video families."""
