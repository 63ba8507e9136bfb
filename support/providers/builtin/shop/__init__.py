"""The shop desk: orders and refunds."""
