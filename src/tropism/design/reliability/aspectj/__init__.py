"""Static matching of AspectJ pointcuts against Java sources."""
