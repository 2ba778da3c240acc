"""From a bucket to its cause: reduce, probe and bisect."""
