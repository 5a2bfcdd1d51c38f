"""ReMeta's models of choices and confidence."""
