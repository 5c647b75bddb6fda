//! Target plans.
