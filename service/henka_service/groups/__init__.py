"""Scalar streams joined into vector streams. The service, a backfill and a backtest all join with this code."""
