"""One visit: from a job to the result that is recorded."""
