//! Propeller profiles, end to end.
