"""How an answer, or the worth of a decision, moves with each of the model's numbers."""
