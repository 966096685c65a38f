"""Liu et al.: graph fusion of feature sets, for continuous targets."""
