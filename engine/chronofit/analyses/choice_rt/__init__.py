"""The analyses that any model of choices and response times gets."""
