def discounted(cents, percent):
    """The price after a discount, in whole cents."""
    percent = min(percent, 50)
    share = (100 - percent) / 100
    return round(cents * share)
