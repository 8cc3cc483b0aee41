"""Model transports, routing and prices."""
