from support.demo.data import ROLES, holds_real_data, seed

__all__ = ["ROLES", "holds_real_data", "seed"]
