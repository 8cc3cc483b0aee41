"""The one way to call a model: client, budget, guard, roles, routing, prices and transports."""
