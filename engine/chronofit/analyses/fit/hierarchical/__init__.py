"""Running a hierarchical fit of any model, and its pages."""
