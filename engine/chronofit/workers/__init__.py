"""Where a job's tasks run: on threads, in other processes, or on a Dask cluster."""
