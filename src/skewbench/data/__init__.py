"""In-memory datasets and predictions, and the feature encoding fitted on each training set."""
