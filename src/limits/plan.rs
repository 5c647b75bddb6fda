//! The bounds on target plans.
