"""A package, so that its tests share one browser and close it when they end."""
