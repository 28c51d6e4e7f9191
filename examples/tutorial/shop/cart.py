def total(prices: list[int]) -> int:
    """What a basket costs, in cents."""
    return sum(prices)
