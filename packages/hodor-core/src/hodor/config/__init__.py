"""What the user has set up: settings, plugins and secrets."""
