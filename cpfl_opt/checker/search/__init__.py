"""The Exhaust rule where only stable partitions are admissible."""
