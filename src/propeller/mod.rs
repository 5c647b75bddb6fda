//! Propeller profiles.
