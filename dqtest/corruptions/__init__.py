"""The catalogue of corruptions, and the mechanisms that choose which rows they strike."""
