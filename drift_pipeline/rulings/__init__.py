"""The rules already written: the rulings index, rule files and what enforces them."""
