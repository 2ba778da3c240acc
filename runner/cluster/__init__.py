"""Running cases on a Dask cluster, with no shared file system."""
