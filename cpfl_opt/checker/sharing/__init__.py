"""What the claim of `shares` rests on."""
