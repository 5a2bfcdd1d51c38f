"""The models: each is its parameters, its density and its simulator."""
