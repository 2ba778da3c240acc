"""Evidence in, signature out."""
