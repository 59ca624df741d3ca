"""The size-profile method, for games whose worths depend on a size and a sum of samples."""
