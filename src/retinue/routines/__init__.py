"""Routines: Hermes cron jobs whose runs keep to budgets and whose results land in the Bot Chat."""
