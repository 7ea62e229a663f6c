"""The SDK's tables: what is there (`layout`), what should be (`shape`), and the way between (`plan`)."""
