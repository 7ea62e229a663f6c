"""Where the SDK's classes call us. Each module wraps the methods of one class, and importing it does so."""
