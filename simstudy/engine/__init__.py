"""From a config to a folder of results: validation, the runner and the store."""
