"""The window. It draws what the engine describes and holds no statistics."""
