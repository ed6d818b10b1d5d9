"""The generators and methods that a YAML names. They take the same route as a user's."""
