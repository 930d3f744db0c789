"""A run whose requests are made by the workers of a Dask cluster."""
