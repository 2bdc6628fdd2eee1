"""The optional language model: one interface, its back ends and its questions."""
