from support.demo.data import ROLES, has_history, holds_real_data, seed

__all__ = ["ROLES", "has_history", "holds_real_data", "seed"]
