"""What a late return costs."""

from decimal import Decimal

DAILY_FEE = Decimal("0.50")
GRACE_DAYS = 2


def late_fee(days_late, deposit):
    """Nothing during the grace period, and never more than the deposit."""
    if days_late <= GRACE_DAYS:
        return Decimal("0.00")
    return min(DAILY_FEE * days_late, deposit)
