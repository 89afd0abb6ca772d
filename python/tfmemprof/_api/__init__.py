"""Private. The parts that the documented modules are made of."""
