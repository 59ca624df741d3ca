"""Reading and writing instances, partitions and results."""
