"""What each command does to a row: `rows` reads it, a job decides, and `content` writes."""
