"""What each command claims, and how that reduces to evaluations and refutations."""
