//! The bounds on Propeller profiles and what they are made from.
