//! Smooth curves made without `exp`, whose last bits differ between machines.

/// Rises from 0 to 1, through a half at 0.
pub(super) fn soft_step(x: f64) -> f64 {
    let odds = growth(x);
    odds / (1.0 + odds)
}

/// About `e` to the power `x`.
pub(super) fn growth(x: f64) -> f64 {
    let root = 1.0 + x.abs().min(64.0) / 8.0;
    let fourth_power = (root * root) * (root * root);
    if x < 0.0 { 1.0 / (fourth_power * fourth_power) } else { fourth_power * fourth_power }
}
