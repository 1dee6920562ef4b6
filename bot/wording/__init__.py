"""What the bot says, free of markup, so that Slack and the terminal say the same. Pure."""
