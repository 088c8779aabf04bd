"""How many observers and trials an experiment needs, by simulation."""
