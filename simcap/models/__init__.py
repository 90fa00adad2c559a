"""Networks and their training. Import the modules by name: each loads only what it needs."""
