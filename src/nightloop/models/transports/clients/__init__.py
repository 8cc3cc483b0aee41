"""The transports that go through a coding client, and so can use a subscription."""
