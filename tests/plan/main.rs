//! Target plans, end to end.
