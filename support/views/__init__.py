"""The pages that customers and employees see."""
