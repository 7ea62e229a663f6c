"""The SDK's tables: what is there (`layout`), what should be (`definitions`), and the way between (`plan`)."""
