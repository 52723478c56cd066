def discounted(cents, percent):
    """The price after a discount, in whole cents."""
    percent = min(percent, 100)
    share = (100 - percent) / 100
    return int(cents * share)
