"""A method gathers evidence, and `guarantees` turns evidence into a bound."""
