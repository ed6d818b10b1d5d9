"""A user's file in, a typed DataFrame out."""
