"""Plain data, which every later step shares."""
