"""Evidence as it is stored, and the facts and designs that today's rules derive from it."""
